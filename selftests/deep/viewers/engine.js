// SPDX-License-Identifier: GPL-2.0
// Usage: node engine.js DIRECTORY <REQUESTS >REPLIES
// Runs Perfetto's trace processor, which expects to be a web worker, on a stream of its RPC messages.
"use strict";
const fs = require("fs");
const vm = require("vm");

const directory = process.argv[2];
const requests = new Uint8Array(fs.readFileSync(0));
const port = { postMessage: (reply) => process.stdout.write(reply) };

Object.assign(globalThis, {
  self: globalThis,
  location: { href: "" },
  importScripts() {},
  XMLHttpRequest: class {
    open(method, name) {
      this.response = fs.readFileSync(`${directory}/${name}`);
    }
    send() {}
  },
});
console.log = console.error;
vm.runInThisContext(fs.readFileSync(`${directory}/engine_bundle.js`, "utf8"));
self.onmessage({ data: port });

// The engine has started once Node has nothing left to do.
process.once("beforeExit", () => port.onmessage({ data: requests }));
