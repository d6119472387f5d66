// Shows the server's document, and sends it what the user asks for.
const $ = (id) => document.getElementById(id);
const STOPPED = "inkwright has stopped. Start it again with “inkwright ui”, and open your files again.";

let key = null, state = { pages: [] }, number = 0, version = 0;
let strokes = [], stroke = null, zoom = 1, busy = false;
let opening = 0; // counts the openings of files, so that an answer about earlier ones is dropped

function say(message, isError = false) {
  $("message").textContent = message;
  $("message").classList.toggle("error", isError);
}

async function request(path, body) {
  const json = body && !(body instanceof Blob);
  const options = json ? { body: JSON.stringify(body), headers: { "content-type": "application/json" } } : { body };
  const response = await fetch(path, body && { method: "POST", ...options }).catch(() => {
    throw new Error(STOPPED);
  });
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => ({}))).error ?? "That failed. The terminal has the details.");
}

// `job` is given a function that throws if other files were opened meanwhile.
async function work(job) {
  const mine = opening;
  busy = true;
  say("Working…");
  enable();
  try {
    await job((result) => {
      if (mine !== opening) throw new Error();
      return result;
    });
  } catch (error) {
    if (mine === opening) say(error.message, true);
  }
  if (mine === opening) busy = false;
  enable();
}

function enable() {
  document.body.ariaBusy = busy;
  const idle = !busy && state.pages.length > 0;
  for (const button of document.querySelectorAll("[data-action], #download")) button.disabled = !idle;
  $("undo").disabled = !idle || !(strokes.length || state.canUndo);
  $("clear").disabled = !idle || !strokes.length;
  $("previous").disabled = !idle || number === 0;
  $("next").disabled = !idle || number === state.pages.length - 1;
}

function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function drawStrokes() {
  const line = ({ points, width }) => shape("polyline", { points: [points[0], ...points].join(" "), "stroke-width": width });
  $("strokes").replaceChildren(...strokes.map(line));
  enable();
}

function resize() {
  if (!state.pages.length) return;
  const [width, height] = state.pages[number].size, room = $("viewport").getBoundingClientRect();
  const scale = zoom * Math.min((room.width - 16) / width, (room.height - 16) / height);
  Object.assign($("stage").style, { width: `${scale * width}px`, height: `${scale * height}px` });
}

function setZoom(wanted) {
  const view = $("viewport"), factor = Math.min(16, Math.max(1, wanted)) / zoom;
  const [x, y] = [view.scrollLeft + view.clientWidth / 2, view.scrollTop + view.clientHeight / 2];
  zoom *= factor;
  resize();
  view.scrollTo(factor * x - view.clientWidth / 2, factor * y - view.clientHeight / 2);
}

function compare() {
  const share = Number($("compare").value), source = `/documents/${key}/pages/${number}?v=${version}&before`;
  if (share && $("before").getAttribute("src") !== source) $("before").src = source;
  $("before").style.clipPath = `inset(0 ${100 - share}% 0 0)`;
}

function show({ heatmap, text } = {}) {
  const page = state.pages[number];
  $("stage").hidden = !page;
  $("paging").hidden = state.pages.length < 2;
  $("comparing").hidden = !page?.changed;
  $("legend").hidden = !heatmap;
  $("reading").hidden = !text;
  $("text").value = text ?? "";
  $("compare").value = 0;
  drawStrokes();
  if (!page) return $("picture").removeAttribute("src");
  $("place").textContent = `Page ${number + 1} of ${state.pages.length}`;
  $("picture").src = heatmap ? `data:image/jpeg;base64,${heatmap}` : `/documents/${key}/pages/${number}?v=${++version}`;
  $("marks").setAttribute("viewBox", `0 0 ${page.size.join(" ")}`);
  const box = ({ kind, points, kept }, index) => {
    const polygon = shape("polygon", { points: points.join(" "), class: kept ? "kept" : "", "data-index": index });
    polygon.append(Object.assign(shape("title", {}), { textContent: `${kind}: click to ${kept ? "erase" : "keep"} it` }));
    return polygon;
  };
  $("boxes").replaceChildren(...page.boxes.map(box));
  compare();
  resize();
}

function openFiles(files) {
  if (!files.length) return;
  opening += 1;
  [state, number, strokes, zoom] = [{ pages: [] }, 0, [], 1];
  show();
  work(async (current) => {
    key = current(await (await request("/documents", { replaces: key })).json()).key;
    const errors = [], address = `/documents/${key}/files`;
    for (const file of files) {
      const sent = request(`${address}?name=${encodeURIComponent(file.name)}`, file).then((response) => response.json());
      state = current(await sent.catch((error) => (errors.push(error.message), state)));
    }
    show();
    say([state.message, ...new Set(errors)].filter(Boolean).join(" "), errors.length > 0);
  });
}

function act(action, index) {
  work(async (current) => {
    const order = { action, index, page: number, strokes, words: $("words").value };
    state = current(await (await request(`/documents/${key}/actions`, order)).json());
    number = Math.min(number, state.pages.length - 1);
    if (!["read", "score", "toggle"].includes(action)) strokes = [];
    show(state);
    say(state.message);
  });
}

function download() {
  if (strokes.length) return say("What you brushed is not erased yet. Press Erase or Redact, or clear the brush.", true);
  work(async (current) => {
    const response = await request(`/documents/${key}/download`);
    const name = new TextDecoder().decode(Uint8Array.from(response.headers.get("x-name").match(/../g), (x) => parseInt(x, 16)));
    const href = URL.createObjectURL(current(await response.blob()));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    say(`Downloaded ${name}.`);
  });
}

function turnTo(page) {
  if (strokes.length) return say("Press Erase or Redact, or clear the brush, before you turn the page.", true);
  number = page;
  show();
}

function place(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("marks").getScreenCTM().inverse());
  return [Math.round(x), Math.round(y)];
}

// A mouse always paints, and a finger only while Brush is on. A press on a box without a move toggles it.
$("marks").addEventListener("pointerdown", (event) => {
  if (busy || event.button) return;
  const paints = event.pointerType !== "touch" || $("finger").ariaPressed === "true";
  const width = $("size").value / $("marks").getScreenCTM().a;
  stroke = { points: [place(event)], width, paints, index: event.target.dataset.index, from: [event.clientX, event.clientY] };
  $("marks").setPointerCapture(event.pointerId);
});
$("marks").addEventListener("pointermove", (event) => {
  if (!stroke?.paints || Math.hypot(event.clientX - stroke.from[0], event.clientY - stroke.from[1]) < 4) return;
  if (!strokes.includes(stroke)) strokes.push(stroke);
  stroke.points.push(place(event));
  drawStrokes();
});
$("marks").addEventListener("pointerup", () => {
  if (stroke && !strokes.includes(stroke)) {
    if (stroke.index) act("toggle", Number(stroke.index));
    else if (stroke.paints) strokes.push(stroke);
  }
  stroke = null;
  drawStrokes();
});
$("marks").addEventListener("pointercancel", () => (stroke = null));

for (const button of document.querySelectorAll("[data-action]")) button.onclick = () => act(button.dataset.action);
$("files").onchange = ({ target }) => {
  openFiles([...target.files]);
  target.value = "";
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  openFiles([...event.dataTransfer.files]);
};
$("undo").onclick = () => (strokes.pop() ? drawStrokes() : act("undo"));
$("clear").onclick = () => ((strokes = []), drawStrokes());
$("finger").onclick = ({ target }) => (target.ariaPressed = $("marks").classList.toggle("painting"));
$("download").onclick = download;
$("copy").onclick = () => navigator.clipboard.writeText($("text").value).then(() => say("Copied the text."));
$("previous").onclick = () => turnTo(number - 1);
$("next").onclick = () => turnTo(number + 1);
$("larger").onclick = () => setZoom(zoom * 1.5);
$("smaller").onclick = () => setZoom(zoom / 1.5);
$("fit").onclick = () => setZoom(1);
$("compare").oninput = compare;
$("viewport").addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  setZoom(zoom * Math.exp(-event.deltaY / 300));
}, { passive: false });
new ResizeObserver(resize).observe($("viewport"));
enable();
