// Reports the parts of changed files that ran, from V8's own counters. The code that runs is left as it is.
'use strict';

const { SourceMap } = require('module');
const path = require('path');
const channel = require('./channel.cjs');
const places = require('./places.cjs');

// No slash: a source map may place a comment on the token before it, which may never have run.
const TOKEN = /[\w$]+|[^\s/]/g;
const MAP_URL = /\/\/# sourceMappingURL=(\S+)/g;
// What Jest and Vitest put around a module. Its source map does not allow for that.
const WRAPPER = /^(\(\{"Object\.<anonymous>":function\([^)]*\)\{|'use strict';async \([^)]*\)=>\{\{)/;
const BUILT = /(^|\/)(dist|build|out)\//;
const SPANS_IN_AN_EVENT = 1000;

const changed = new Set(
  places.read(process.env.AUTOCODE_CHANGED).split('\0').map((name) => `${places.ROOT}/${name}`)
    .filter((file) => places.SOURCE.test(file) && places.sideOf(file) === 'product'),
);
const stem = (file) => path.parse(file).name;
const doubt = (file, run) => channel.emit('unmeasured', { file: places.relative(file), run });
const loaded = new Set();
// Vitest's main process reads the files that its workers run, so they report under its name.
const RUN = `node:${channel.isWorkerOf('vitest') ? process.env.AUTOCODE_NESTED.split(':')[1] : process.pid}`;
let ask;

/** A file that this process has read counts as unmeasured until it reports: the process may be killed first. */
function noteLoad(file) {
  if (!changed.has(file) || loaded.has(file)) return;
  loaded.add(file);
  doubt(file, RUN);
}

/** Reading the counters resets them, so we stand aside for the project's own use of them. */
function start() {
  if (!changed.size) return;
  if (process.env.NODE_V8_COVERAGE || !process.features.inspector) return changed.forEach((file) => doubt(file, 'aside'));
  const { Session } = require('inspector');
  const { post } = Session.prototype;
  const session = new Session();
  try {
    session.connect();
  } catch {
    return; // `node --test` itself has no inspector; the processes that it starts do.
  }
  ask = (method, parameters) => {
    let answer;
    post.call(session, method, parameters, (error, result) => (answer = result));
    return answer;
  };
  Session.prototype.post = function (method) {
    if (/PreciseCoverage/.test(method)) ask = undefined;
    return post.apply(this, arguments);
  };
  ask('Profiler.enable');
  ask('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
  channel.onProcess('exit', report);
}

function report() {
  if (!ask) return;
  const points = new Map([...loaded].map((file) => [file, []]));
  try {
    for (const script of ask('Profiler.takePreciseCoverage').result) addScript(script, points);
    ask('Debugger.disable');
  } catch {
    return changed.forEach((file) => doubt(file, 'fault'));
  }
  for (const [file, tokens] of points) {
    const spans = spansOf(tokens, places.read(file).split('\n'));
    do channel.emit('ran', { file: places.relative(file), run: RUN, spans: spans.splice(0, SPANS_IN_AN_EVENT) });
    while (spans.length);
  }
}

/** Adds to `points`, for each token of a changed file in this script, its line, its column and whether it ran. */
function addScript({ url, scriptId, functions }, points) {
  const file = /^(file:|\/)/.test(url) ? places.absolute(url) : '';
  if (places.sideOf(file) === 'library') return;
  if (!changed.has(file) && !places.isFile(`${file}.map`)) {
    // With no source map, this may be the compiled form of a changed file.
    const isBuilt = BUILT.test(places.relative(file));
    for (const source of changed) {
      if (isBuilt || (stem(source) === stem(file) && /tsx?$/.test(source))) doubt(source, 'built');
    }
    return;
  }
  const ranges = functions.flatMap(({ ranges }) => ranges).sort((a, b) => size(b) - size(a));
  const text = textOf(file, scriptId, size(ranges[0]));
  const locate = mapOf(file, text);
  if (!locate) return doubt(file, 'transformed');
  const ran = new Uint8Array(text.length);
  for (const { startOffset, endOffset, count } of ranges) ran.fill(count ? 1 : 0, startOffset, endOffset);
  let offset = locate.offset;
  for (const [line, row] of text.slice(offset).split('\n').entries()) {
    for (const { index } of row.matchAll(TOKEN)) {
      const [source, ...place] = locate.original(line, index) ?? [];
      if (!changed.has(source)) continue;
      if (!points.has(source)) points.set(source, []);
      points.get(source).push([...place, ran[offset + index]]);
    }
    offset += row.length + 1;
  }
}

const size = (range) => range.endOffset - range.startOffset;

/** The text that V8 ran. Only the debugger has it, when a runner has transformed the file. */
function textOf(file, scriptId, length) {
  const written = places.read(file);
  if (written.length === length) return written;
  ask('Debugger.enable');
  return ask('Debugger.getScriptSource', { scriptId }).scriptSource;
}

/** Where the module starts in `text`, and the original place of each of its tokens. */
function mapOf(file, text) {
  const written = places.read(file).replace(/^\uFEFF/, '');
  const url = [...text.matchAll(MAP_URL)].pop()?.[1];
  const asWritten = (offset) => ({ offset, original: (line, column) => [file, line, column] });
  if (changed.has(file) && text.includes(written) && !url?.startsWith('data:')) return asWritten(text.indexOf(written));
  const inline = url?.startsWith('data:') && Buffer.from(url.split(',').pop(), 'base64').toString();
  const json = inline || vitestMap(file, text) || places.read(`${file}.map`);
  if (!json) return isStripped(text, written) ? asWritten(0) : undefined;
  const payload = JSON.parse(json);
  const map = new SourceMap(payload);
  const sources = new Map(payload.sources.map((name) => {
    const named = name.startsWith('file:') ? places.absolute(name) : path.resolve(file, '..', payload.sourceRoot || '', name);
    return [name, changed.has(file) ? file : named];
  }));
  const original = (line, column) => {
    const entry = map.findEntry(line, column);
    const exact = entry.generatedLine === line && entry.generatedColumn === column;
    return exact ? [sources.get(entry.originalSource), entry.originalLine, entry.originalColumn] : undefined;
  };
  return { offset: WRAPPER.exec(text)?.[0].length ?? 0, original };
}

/** Node runs TypeScript by putting blanks in place of its types, so every other token stays where it was. */
const isStripped = (text, written) => text.startsWith('\n\n//# sourceURL=', written.length);

/** Vitest 5 keeps a module's source map beside its code. */
function vitestMap(file, text) {
  const modules = globalThis.__vitest_worker__?.evaluatedModules?.getModulesByFile?.(file) ?? [];
  return [...modules].find(({ meta }) => meta?.sourceMap && text.includes(meta.code))?.meta.sourceMap;
}

/** Joins the neighbouring tokens that ran. A token may be listed once for each copy of its module. */
function spansOf(points, lines) {
  const spans = [];
  let open;
  let last = [];
  for (const [line, column, ran] of points.sort((a, b) => a[0] - b[0] || a[1] - b[1] || b[2] - a[2])) {
    if (line === last[0] && column === last[1]) continue;
    last = [line, column];
    if (!ran) open = undefined;
    else if (open) open[1] = last;
    else spans.push((open = [last, last]));
  }
  const inBytes = ([line, column], more) => [line + 1, Buffer.byteLength((lines[line] ?? '').slice(0, column)) + more];
  return spans.map(([from, to]) => [...inBytes(from, 0), ...inBytes(to, 1)]);
}

module.exports = { noteLoad, report, start };
