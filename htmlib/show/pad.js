// A square to draw on with mouse, pen or finger. Each finished stroke sends the whole picture as a PNG.
function render({ model, el }) {
  const canvas = Object.assign(document.createElement("canvas"), { width: 240, height: 240, className: "htmlib-pad" });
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
  el.append(canvas);
}
export default { render };
