// Counts a recording's messages with MCAP's own indexed reader: node read_with_typescript.cjs FILE
const { McapIndexedReader } = require("@mcap/core");
const { decompress } = require("fzstd");

const bytes = require("node:fs").readFileSync(process.argv[2]);
const readable = {
  size: async () => BigInt(bytes.length),
  read: async (offset, size) => bytes.subarray(Number(offset), Number(offset + size)),
};
const decompressHandlers = { zstd: (data) => decompress(data) };

McapIndexedReader.Initialize({ readable, decompressHandlers }).then(async (reader) => {
  let count = 0;
  for await (const _ of reader.readMessages()) count++;
  console.log(count);
});
