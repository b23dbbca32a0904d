const SHOWN = 5;
const worker = new Worker("worker.js");

function classify(file) {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(file, [port2]);
  return new Promise((resolve) => (port1.onmessage = ({ data }) => resolve(data)));
}

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const percent = (probability) => `${(100 * probability).toFixed(1)}%`;

function describe({ genres, tags, reason, error }) {
  if (error) return [element("p", { className: "error" }, error)];
  if (reason) return [element("p", {}, `No genre: ${reason}`)];
  const row = ({ label, probability }) =>
    element(
      "tr",
      {},
      element("th", {}, label),
      element("td", {}, element("progress", { value: probability })),
      element("td", {}, percent(probability)),
    );
  const named = tags.slice(0, 3).map((tag) => `${tag.label} (${percent(tag.probability)})`);
  return [
    element("table", {}, ...genres.slice(0, SHOWN).map(row)),
    element("p", {}, `Tags: ${named.join(", ")}`),
  ];
}

async function show(files) {
  for (const file of [...files]) {
    const [title, start] = [element("h2", {}, file.name), performance.now()];
    const section = element("section", {}, title, "Listening…");
    document.querySelector("#songs").prepend(section);
    const answer = describe(await classify(file));
    const time = element("small", {}, `${Math.round(performance.now() - start)} ms`);
    section.replaceChildren(title, ...answer, time);
  }
}

document.querySelector("input").addEventListener("change", ({ target }) => show(target.files));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  show(event.dataTransfer.files);
});
