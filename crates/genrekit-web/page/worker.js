// Classifies files away from the page's own thread, so that a long song does not freeze it.

const MAX_BYTES = 2 ** 30;
const compiled = fetch("genrekit_web.wasm")
  .then((response) => response.arrayBuffer())
  .then(WebAssembly.compile);
let instance;

async function classify(file) {
  if (file.size > MAX_BYTES) return { error: "a file may have at most 1 GiB" };
  const bytes = new Uint8Array(await file.arrayBuffer());
  instance ??= await WebAssembly.instantiate(await compiled);
  const { memory, resize, classify } = instance.exports;
  const buffer = (length) => {
    // The call may move the memory, so it comes first.
    const address = resize(length) >>> 0;
    return new Uint8Array(memory.buffer, address, length);
  };
  buffer(bytes.length).set(bytes);
  return JSON.parse(new TextDecoder().decode(buffer(classify())));
}

onmessage = async ({ data: file, ports: [reply] }) => {
  try {
    reply.postMessage(await classify(file));
  } catch (error) {
    // A module that has trapped is not used again.
    instance = undefined;
    reply.postMessage({ error: error.message });
  }
};
