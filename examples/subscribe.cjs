// Print 100 gazes from Node.js: npm install zeromq @msgpack/msgpack; node subscribe.cjs [PORT]

const { decode } = require("@msgpack/msgpack");
const { Request, Subscriber } = require("zeromq");

async function main(port = 50020) {
  const remote = new Request({ receiveTimeout: 5000 }), stream = new Subscriber();
  remote.connect(`tcp://127.0.0.1:${port}`);
  await remote.send("SUB_PORT");
  stream.connect(`tcp://127.0.0.1:${await remote.receive()}`);
  stream.subscribe("gaze.3d.");
  let printed = 0;
  for await (const [topic, payload] of stream) {
    const gaze = decode(payload);
    if (!gaze.valid) continue;
    console.log(`${topic} ${gaze.x_deg.toFixed(1)}°, ${gaze.y_deg.toFixed(1)}°`);
    if (++printed === 100) break;
  }
}

main(process.argv[2]);
