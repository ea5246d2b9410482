// The file of results that one runner writes.
'use strict';

// Taken now, since a project's tests may replace them.
const { existsSync, openSync, writeSync } = require('fs');
const path = require('path');
const { fileURLToPath } = require('url');
const { inspect, stripVTControlCharacters = String } = require('util');
const children = require('./children.cjs');

const MESSAGE_CHARACTERS = 20000;
const CWD = process.cwd();
const ROOT = rootAbove(CWD) || CWD;

function rootAbove(folder) {
  if (existsSync(path.join(folder, '.git'))) return folder;
  return folder === path.dirname(folder) ? null : rootAbove(path.dirname(folder));
}

class Results {
  constructor(runner) {
    this.failures = 0;
    this._ended = false;
    this._lostSome = false;
    this._unwritten = '';
    const name = `${process.hrtime.bigint()}-${process.pid}.jsonl`;
    this._file = openSync(path.join(process.env.AGENTDESK_RESULTS, name), 'a');
    this._includeChildren = children.exclude();
    this._write({ runner });
  }

  // `names` lead from the outermost suite to the test. With none, the case is the file itself.
  add(file, names, outcome, message = '') {
    const id = [file && relative(file), ...names].filter(Boolean).join('::');
    if (outcome === 'failed') this.failures++;
    const text = outcome === 'failed' ? stripVTControlCharacters(message).slice(0, MESSAGE_CHARACTERS) : '';
    this._write({ id: wellFormed(id), outcome, message: wellFormed(text) });
  }

  end(complete) {
    if (this._ended) return;
    this._write({ end: true, complete: Boolean(complete) && !this._lostSome });
    this._ended = true;
    this._includeChildren();
  }

  // Wraps a listener so that its error cannot reach the runner. The results are then incomplete.
  guard(listener) {
    return (...args) => {
      try {
        listener(...args);
      } catch (error) {
        this._lostSome = true;
        process.stderr.write(`agentdesk: cannot record a test's result: ${error}\n`);
      }
    };
  }

  _write(line) {
    if (this._ended) return;
    this._unwritten += `${JSON.stringify(line)}\n`;
    try {
      writeSync(this._file, this._unwritten);
      this._unwritten = '';
    } catch (_) {
      // A test has mocked the file system. The line goes out with the next one.
    }
  }
}

// Returns null inside another runner, whose own tests must have started this one.
// `atExit` may add last cases, and says whether all tests ran. It matters only if `end` was never called.
function start(runner, atExit = () => false) {
  if (!process.env.AGENTDESK_RESULTS) return null;
  let results;
  try {
    results = new Results(runner);
  } catch (error) {
    process.stderr.write(`agentdesk: cannot record the results of ${runner}: ${error}\n`);
    return null;
  }
  process.on('exit', results.guard(() => results.end(atExit())));
  return results;
}

function absolute(file) {
  return path.resolve(CWD, file.startsWith('file:') ? fileURLToPath(file) : file);
}

function relative(file) {
  return path.relative(ROOT, absolute(file));
}

// The project's own files that a stack trace names, innermost first.
function filesIn(stack) {
  const files = String(stack).match(/(?<=^|[ (])(file:\/\/)?\/.*?(?=:\d+(:\d+)?\)?$)/gm) || [];
  return files.filter((file) => !/^\.\.\/|(^|\/)node_modules\//.test(relative(file)));
}

// What was thrown, as text. It need not be an Error.
function describe(error) {
  if (typeof error === 'string') return error;
  return error && typeof error.stack === 'string' && !(error instanceof Error) ? error.stack : inspect(error);
}

// JSON.stringify would keep half of a surrogate pair, which is no text.
function wellFormed(text) {
  return Buffer.from(text).toString();
}

// Only a run that measures has one.
const tracing = process.env.AGENTDESK_TRACING ? require('./tracing/start.cjs') : null;

module.exports = { absolute, describe, filesIn, tracing, start };
//# sourceURL=agentdesk/results.cjs
