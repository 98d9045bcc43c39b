// Loads the module. It has no imports, so this works the same in a browser.
export async function load(bytes) {
  const { exports: wasm } = (await WebAssembly.instantiate(bytes, {})).instance;
  wasm.init(crypto.getRandomValues(new BigUint64Array(1))[0]);
  const split = (text) => {
    const utf8 = new TextEncoder().encode(text);
    const at = wasm.text(utf8.length); // may grow the memory, so view it afterwards
    new Uint8Array(wasm.memory.buffer, at, utf8.length).set(utf8);
    wasm.split();
  };
  const encode = (text) => {
    split(text);
    const count = wasm.encode();
    return Array.from(new Uint32Array(wasm.memory.buffer, wasm.ids(), count));
  };
  return { wasm, split, encode };
}
