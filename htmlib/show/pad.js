// A square to draw on with mouse, pen or finger, and a button to upload a picture.
const MOST_BYTES = 4e6; // a message of over 10 MB would cut the browser off from the kernel
const SHRUNK_SIDE = 1280;

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// A file as it is if it is small, and otherwise its picture at a smaller size.
async function sendable(file) {
  if (file.size <= MOST_BYTES) return file.arrayBuffer();
  const picture = await createImageBitmap(file);
  const scale = Math.min(SHRUNK_SIDE / Math.max(picture.width, picture.height), 1);
  const small = element("canvas", { width: Math.ceil(scale * picture.width), height: Math.ceil(scale * picture.height) });
  const context = Object.assign(small.getContext("2d"), { imageSmoothingQuality: "high" });
  context.drawImage(picture, 0, 0, small.width, small.height);
  return (await new Promise((done) => small.toBlob(done))).arrayBuffer();
}

function uploader(model) {
  const chooser = element("input", { type: "file", accept: "image/*", hidden: true });
  const button = element("button", { textContent: "Upload a picture", className: "jupyter-button widget-button" });
  button.style.cssText = "display:block;width:242px;margin:4px 0";
  button.onclick = () => chooser.click();
  chooser.onchange = async () => {
    const [file] = chooser.files;
    if (!file) return;
    const contents = await sendable(file).then((content) => [content], () => []);
    model.send({ name: file.name }, undefined, contents);
    chooser.value = ""; // so that choosing the same file again is a change
  };
  return [chooser, button];
}

// Each finished stroke sends the whole picture as a PNG.
function drawingPad(model) {
  const canvas = element("canvas", { width: 240, height: 240, className: "htmlib-pad" });
  canvas.style.cssText = "border:1px solid #888;background:#fff;touch-action:none;cursor:crosshair";
  canvas.setAttribute("aria-label", "Draw one character here");
  const pen = Object.assign(canvas.getContext("2d"), { lineWidth: 18, lineCap: "round", lineJoin: "round" });
  let last = null;

  function drawTo(event) {
    pen.beginPath();
    pen.moveTo(...last);
    last = [event.offsetX, event.offsetY];
    pen.lineTo(...last);
    pen.stroke();
  }
  function lift() {
    if (!last) return;
    last = null;
    model.set("drawing", canvas.toDataURL("image/png").split(",")[1]);
    model.save_changes();
  }
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    last = [event.offsetX, event.offsetY];
    drawTo(event);
  };
  canvas.onpointermove = (event) => last && drawTo(event);
  canvas.onpointerup = canvas.onpointercancel = lift;
  model.on("change:drawing", () => model.get("drawing") || pen.clearRect(0, 0, canvas.width, canvas.height));
  return canvas;
}

export default { render: ({ model, el }) => el.append(drawingPad(model), ...uploader(model)) };
