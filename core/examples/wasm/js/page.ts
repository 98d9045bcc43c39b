// Counts and colours the tokens of index.html's text as it is typed.
import { load, type Tokenizer } from "./tokenizer.js";

/** A browser is slow to lay out more elements than this. The count still covers the whole text. */
const MAX_SHOWN = 20_000;

const input = document.getElementById("text") as HTMLTextAreaElement;
const status = document.getElementById("status") as HTMLOutputElement;
const shown = document.getElementById("tokens") as HTMLElement;

/** One element for each token, or for each run of tokens that share a character. */
function spans(tokenizer: Tokenizer, text: string, ids: Uint32Array): DocumentFragment {
  const bytes = new TextEncoder().encode(text);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const all = new DocumentFragment();
  let [first, start, end] = [0, 0, 0];
  ids.forEach((id, index) => {
    end += tokenizer.byteLength(id);
    const isInCharacter = end < bytes.length && bytes[end] >> 6 === 0b10;
    if (isInCharacter && index + 1 < ids.length) return;
    const span = all.appendChild(document.createElement("span"));
    span.textContent = decoder.decode(bytes.subarray(start, end));
    span.title = ids.subarray(first, index + 1).join(" ");
    [first, start] = [index + 1, end];
  });
  return all;
}

function show(tokenizer: Tokenizer): void {
  try {
    const ids = tokenizer.encode(input.value);
    const more = ids.length > MAX_SHOWN ? `, of which the first ${MAX_SHOWN} are shown` : "";
    status.value = `${ids.length} ${ids.length === 1 ? "token" : "tokens"}${more}`;
    shown.replaceChildren(spans(tokenizer, input.value, ids.subarray(0, MAX_SHOWN)));
  } catch (error) {
    status.value = String(error);
    shown.replaceChildren();
  }
}

try {
  const tokenizer = await load(await WebAssembly.compileStreaming(fetch("cl100k.wasm")));
  input.addEventListener("input", () => show(tokenizer));
  show(tokenizer);
} catch (error) {
  status.value = `The tokenizer did not load: ${String(error)}`;
}
