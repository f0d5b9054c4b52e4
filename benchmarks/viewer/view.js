// Validate .glb files, and play them in three.js in a headless Chromium.
// Each line of stdin is a job, as engine_clips.py writes it, and each line of stdout its answer.

import { readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import validator from "gltf-validator";
import { chromium } from "playwright-core";

const PAGE = `<script type="importmap">{"imports": {
  "three": "/node_modules/three/build/three.module.js",
  "three/addons/": "/node_modules/three/examples/jsm/"}}</script>`;

let model;
const server = createServer(async (request, response) => {
  const { pathname } = new URL(request.url, "http://localhost");
  if (pathname === "/model.glb") return response.end(model);
  if (!pathname.endsWith(".js")) return response.setHeader("content-type", "text/html").end(PAGE);
  response.setHeader("content-type", "text/javascript");
  response.end(await readFile(new URL(`.${pathname}`, import.meta.url)));
});
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"],
});

const page = await browser.newPage();
await page.goto(`http://127.0.0.1:${server.address().port}/`);

for await (const line of createInterface({ input: process.stdin })) {
  const job = JSON.parse(line);
  model = await readFile(job.file);
  const { issues } = await validator.validateBytes(new Uint8Array(model), { maxIssues: 0 });
  const seen = await page.evaluate(async (job) => (await import("/play.js")).play(job), job);
  if (seen.picture) await writeFile(job.picture, Buffer.from(seen.picture.split(",")[1], "base64"));
  const codes = (severity) => issues.messages.filter((each) => each.severity === severity);
  const [errors, warnings] = [0, 1].map((level) => codes(level).map((each) => each.code));
  console.log(JSON.stringify({ errors, warnings, clips: seen.clips, clouds: seen.clouds }));
}
await browser.close();
server.close();
