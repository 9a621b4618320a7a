// Flips through pictures that a widget drew when the book was built. They are listed with the last control changing fastest.
for (const form of document.querySelectorAll(".slides form")) {
  const part = (selector) => form.parentElement.querySelector(selector);
  const { controls, slides, width } = JSON.parse(part("script").textContent);
  const inputs = form.querySelectorAll("input, select");

  function show() {
    let index = 0;
    const settings = controls.map(({ label, stops }, place) => {
      const input = inputs[place], stop = stops[input.value];
      index = index * stops.length + Number(input.value);
      if (input.type === "range") input.nextElementSibling.value = input.ariaValueText = stop;
      return `${label} ${stop}`;
    });
    const { picture, caption } = slides[index];
    if (picture) Object.assign(part("img"), { src: `data:image/webp;base64,${picture}`, width });
    part("img").style.visibility = picture ? "visible" : "hidden";
    part("img").alt = `The figure for ${settings.join(", ")}`;
    part("pre").textContent = caption;
  }
  form.oninput = show;
  show();
  addEventListener("pageshow", () => setTimeout(show)); // after Back, the browser restores the controls without an event

  if (form.closest(".playing") && !matchMedia("(prefers-reduced-motion)").matches) {
    const player = setInterval(() => {
      inputs[0].value = (Number(inputs[0].value) + 1) % controls[0].stops.length;
      show();
    }, 900);
    form.onpointerdown = form.onkeydown = () => clearInterval(player);
  }
}
