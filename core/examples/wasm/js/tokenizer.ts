/** cl100k. A special token such as `<|endoftext|>` is ordinary text, and a lone surrogate is U+FFFD. */
export interface Tokenizer {
  /** @throws RangeError if over 4 MiB of the text has no place to cut it, such as a space between words. */
  encode(text: string): Uint32Array;
  /** The number of ids that `encode` gives. It keeps none of them, and throws as `encode` does. */
  count(text: string): number;
  /** The bytes of UTF-8 that a token stands for, or 0 if there is no such token. */
  byteLength(id: number): number;
  /** The size of the module's memory in bytes. It grows with the longest word, not with the text. */
  readonly memoryBytes: number;
}

/** What `src/lib.rs` exports. */
interface Exports {
  memory: WebAssembly.Memory;
  init(seed: bigint): number;
  held(): number;
  abandon(): void;
  room(length: number): number;
  push(length: number, isLast: boolean): number;
  ids(): number;
  byte_length(id: number): number;
}

/** The bytes that go to the module at a time. */
const PIECE = 32 << 10;

/** A word takes some 30 times its length to merge, and the module's memory never shrinks. */
const MAX_UNCUT = 4 << 20;

/** Starts a tokenizer with a cache of its own, from the bytes of `cl100k.wasm` or the compiled module. */
export async function load(source: BufferSource | WebAssembly.Module): Promise<Tokenizer> {
  const module = source instanceof WebAssembly.Module ? source : await WebAssembly.compile(source);
  const wasm = (await WebAssembly.instantiate(module)).exports as unknown as Exports;
  const seed = new DataView(crypto.getRandomValues(new Uint8Array(8)).buffer).getBigInt64(0);
  if (!wasm.init(seed)) throw new Error("the module's image is damaged");
  const utf8 = new TextEncoder();

  /** Calls `take` with the number of ids of each piece, while those are still in the module's memory. */
  function byPieces(text: string, take: (count: number) => void): void {
    if (typeof text !== "string") throw new TypeError("the text must be a string");
    wasm.abandon();
    for (let at = 0; at < text.length; ) {
      const held = wasm.held();
      if (held > MAX_UNCUT) throw new RangeError("over 4 MiB of the text has no place to cut it");
      // The pieces grow while no cut comes, which keeps the time linear.
      const size = Math.max(PIECE, Math.min(held, MAX_UNCUT - held));
      // This may grow the memory, which voids every earlier view of it.
      const start = wasm.room(size);
      // The room fills before the slice ends, so a surrogate pair that the slice parts is never read.
      const piece = text.slice(at, at + size + 1);
      const { read, written } = utf8.encodeInto(piece, new Uint8Array(wasm.memory.buffer, start, size));
      at += read;
      take(wasm.push(written, at === text.length));
    }
  }

  return {
    encode(text) {
      const parts: Uint32Array[] = [];
      byPieces(text, (count) => parts.push(new Uint32Array(wasm.memory.buffer, wasm.ids(), count).slice()));
      return joined(parts);
    },
    count(text) {
      let total = 0;
      byPieces(text, (count) => (total += count));
      return total;
    },
    byteLength: (id) => wasm.byte_length(id),
    get memoryBytes() {
      return wasm.memory.buffer.byteLength;
    },
  };
}

function joined(parts: Uint32Array[]): Uint32Array {
  if (parts.length === 1) return parts[0];
  const all = new Uint32Array(parts.reduce((total, part) => total + part.length, 0));
  let at = 0;
  for (const part of parts) {
    all.set(part, at);
    at += part.length;
  }
  return all;
}
