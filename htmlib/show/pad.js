// A pad to draw on with mouse, pen or finger, and buttons to upload a picture and to clear.
// Only this side ever wipes the canvas: a busy kernel would do so late, in the middle of the next drawing.
const MOST_BYTES = 4e6; // a message of over 10 MB would cut the browser off from the kernel
const SHRUNK_SIDE = 1280;
const WIDTH = 300, HEIGHT = 240, PEN = 16; // in pixels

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

function button(textContent, onclick) {
  const made = element("button", { textContent, onclick, className: "jupyter-button widget-button" });
  made.style.cssText = `display:block;width:${WIDTH + 2}px;margin:4px 0`;
  return made;
}

function uploader(model, wipe) {
  const chooser = element("input", { type: "file", accept: "image/*", hidden: true });
  chooser.onchange = async () => {
    const [file] = chooser.files;
    if (!file) return;
    const contents = await sendable(file).then((content) => [content], () => []);
    wipe();
    model.send({ drawing: "", name: file.name }, undefined, contents);
    chooser.value = ""; // so that choosing the same file again is a change
  };
  return [chooser, button("Upload a picture", () => chooser.click())];
}

// Each finished stroke sends the whole picture as a PNG.
function drawingPad(model) {
  const canvas = element("canvas", { width: WIDTH, height: HEIGHT, className: "htmlib-pad" });
  canvas.style.cssText = "border:1px solid #888;background:#fff;touch-action:none;cursor:crosshair";
  canvas.setAttribute("aria-label", "Draw here");
  const pen = Object.assign(canvas.getContext("2d"), { lineWidth: PEN, lineCap: "round", lineJoin: "round" });
  let last = null;

  // A line of no length leaves no ink, so a stroke starts with a dot.
  function press(event) {
    canvas.setPointerCapture(event.pointerId);
    last = [event.offsetX, event.offsetY];
    pen.beginPath();
    pen.arc(...last, PEN / 2, 0, 2 * Math.PI);
    pen.fill();
  }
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
    model.send({ drawing: canvas.toDataURL("image/png").split(",")[1] });
  }
  canvas.onpointerdown = press;
  canvas.onpointermove = (event) => last && drawTo(event);
  canvas.onpointerup = canvas.onpointercancel = lift;

  const kept = model.get("drawing"); // the kernel has it after a reload of the page
  if (kept) element("img", { src: `data:image/png;base64,${kept}`, onload: ({ target }) => pen.drawImage(target, 0, 0) });
  return canvas;
}

function render({ model, el }) {
  const canvas = drawingPad(model);
  const wipe = () => canvas.getContext("2d").clearRect(0, 0, WIDTH, HEIGHT);
  const clear = button("Clear", () => {
    wipe();
    model.send({ drawing: "" });
  });
  el.append(canvas, clear, ...uploader(model, wipe));
}

export default { render };
