// Where the watched statements are in the scripts that V8 ran, which a runner or a compiler may have rewritten.
'use strict';

const { readFileSync } = require('fs');
const path = require('path');
const { fileURLToPath } = require('url');

const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
const MAP_COMMENT = /\/\/[#@] sourceMappingURL=(\S+)/g;

exports.Scripts = class {
  constructor({ root, points }, sourceOf) {
    this._root = root;
    this._points = new Map(Object.entries(points));
    this._sourceOf = sourceOf;
    this._known = new Map();
    this._compiled = new Map();
  }

  note(name, source) {
    const isOwn = typeof name === 'string' && !name.includes('/node_modules/');
    if (isOwn) this._compiled.set(this._relative(name, this._root), source);
  }

  // For a script of the tree: the files that it stands for, and the offsets of each watched point in it.
  find(script) {
    if (!this._known.has(script.scriptId)) this._known.set(script.scriptId, this._read(script));
    return this._known.get(script.scriptId);
  }

  _read({ scriptId, url, functions }) {
    const file = url.startsWith('file:') || url.startsWith('/') ? this._relative(url, this._root) : '../';
    if (/^\.\.\/|(^|\/)node_modules\//.test(file)) return null;
    const found = { files: [file], offsets: new Map(), unmapped: [] };
    const points = this._points.get(file);
    const folder = path.dirname(path.join(this._root, file));
    const written = read(path.join(this._root, file));
    if (!points && !written.includes('sourceMappingURL=')) return found;

    const [{ startOffset, endOffset }] = functions[0].ranges;
    const fits = (text) => text && startOffset === 0 && endOffset === text.length;
    const source = [this._compiled.get(file), written].find(fits) || this._sourceOf(scriptId) || '';
    // A runner may only have wrapped it. Node drops a byte order mark, and some runners the first line's #!.
    const body = written.replace(/^\uFEFF?(#!.*)?/, '');
    const at = points ? source.indexOf(body) : -1;
    if (at >= 0) {
      const starts = lineStarts(written.replace(/^\uFEFF/, ''));
      const shift = at + body.length - written.replace(/^\uFEFF/, '').length;
      found.offsets.set(file, points.map(([line, column]) => [starts[line - 1] + column + shift]));
      return found;
    }
    const { map, home } = sourceMapOf(source, folder);
    const files = map.sources.map((name) => this._relative(name || '', path.resolve(home, map.sourceRoot || '')));
    // A runner's map of one file may name it from the project's root, or not at all.
    if (points && files.length === 1) files[0] = file;
    found.files.push(...files);
    files.forEach((name, index) => {
      if (this._points.has(name)) found.offsets.set(name, mapped(this._points.get(name), map, index, source));
    });
    if (points && !found.offsets.has(file)) found.unmapped.push(file);
    return found;
  }

  _relative(name, folder) {
    try {
      return path.relative(this._root, path.resolve(folder, name.startsWith('file:') ? fileURLToPath(name) : name));
    } catch (_) {
      return '../';
    }
  }
};

function read(file) {
  try {
    return readFileSync(file, 'utf8');
  } catch (_) {
    return '';
  }
}

function lineStarts(text) {
  return [0, ...Array.from(text.matchAll(/\n/g), (match) => match.index + 1)];
}

function sourceMapOf(source, folder) {
  try {
    const url = [...source.matchAll(MAP_COMMENT)].pop()[1];
    const file = !url.startsWith('data:') && path.resolve(folder, decodeURIComponent(url));
    const map = JSON.parse(file ? read(file) : Buffer.from(url.slice(url.indexOf(',') + 1), 'base64').toString());
    if (Array.isArray(map.sources) && map.mappings) return { map, home: file ? path.dirname(file) : folder };
  } catch (_) {
    // It has none that can be read.
  }
  return { map: { sources: [] }, home: folder };
}

// A point stands at the first piece of its line, from its own column on, that any code was made from.
function mapped(points, map, wanted, source) {
  const starts = lineStarts(source);
  const pieces = new Map(points.map(([line]) => [line - 1, []]));
  let [file, line, column] = [0, 0, 0];
  map.mappings.split(';').forEach((segments, madeLine) => {
    let madeColumn = 0;
    for (const steps of segments.split(',').filter(Boolean).map(numbers)) {
      madeColumn += steps[0];
      if (steps.length < 4) continue;
      [file, line, column] = [file + steps[1], line + steps[2], column + steps[3]];
      if (file === wanted && pieces.has(line)) pieces.get(line).push([column, starts[madeLine] + madeColumn]);
    }
  });
  return points.map(([number, from]) => {
    const later = pieces.get(number - 1).filter(([at]) => at >= from);
    const first = later.reduce((least, [at]) => Math.min(least, at), Infinity);
    return later.filter(([at]) => at === first).map(([, offset]) => offset);
  });
}

// Base64 VLQ: five bits at a time, lowest first, with the sign in the lowest.
function numbers(segment) {
  const found = [];
  let [value, shift] = [0, 0];
  for (const letter of segment) {
    const digit = BASE64.indexOf(letter);
    value += (digit & 31) << shift;
    shift += 5;
    if (digit & 32) continue;
    found.push(value & 1 ? -(value >>> 1) : value >>> 1);
    [value, shift] = [0, 0];
  }
  return found;
}
//# sourceURL=agentdesk/scripts.cjs
