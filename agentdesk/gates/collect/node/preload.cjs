// Node loads this before every program of a gate. It waits for a sign of a test runner, and only then loads that
// runner's file. It keeps to syntax that an old Node can parse.
//
// Each file here ends in a sourceURL that is no file's, which keeps it out of V8's coverage figures.
'use strict';

const EventEmitter = require('events');
const Module = require('module');
const { existsSync, realpathSync } = require('fs');

// An ES module's loading cannot be seen, so these are known by their command.
const COMMANDS = [
  [/\/vitest\/vitest\.mjs$/, 'vitest'],
  [/\/ava\/(entrypoints\/)?cli\.m?js$/, 'ava'],
];
// These are known by a module, whichever program loads it.
const MODULES = [
  [/\/@jest\/test-result\/build\/index\.js$/, 'jest'],
  [/\/jest-cli\/build\/reporters\/summary_?reporter\.js$/i, 'jest'],
  [/\/@jest\/test-sequencer\/build\/index\.js$/, 'jest-sequencer'],
  [/\/mocha\d*\/lib\/mocha\.c?js$/, 'mocha'],
  [/\/tape\/lib\/results\.js$/, 'tape'],
  [/\/jasmine\/lib\/(jasmine|parallel_runner)\.js$/, 'jasmine'],
  [/\/qunit\/qunit\/qunit\.js$/, 'qunit'],
];
// These are known by the class of an event emitter that they make.
const EMITTERS = new Map([
  ['TestsStream', 'node-test'],
  ['TAP', 'tap'],
]);

function attach(runner, target) {
  try {
    return require(`./runners/${runner}.cjs`)(target);
  } catch (error) {
    warn(runner, error);
  }
}

function warn(runner, error) {
  process.stderr.write(`agentdesk: cannot follow this version of ${runner}: ${error}\n`);
}

function watchCommand(command) {
  const found = COMMANDS.find(([pattern]) => pattern.test(command));
  if (!found) return;
  const runMain = Module.runMain;
  Module.runMain = function (...args) {
    Promise.resolve(attach(found[1], command))
      .catch((error) => warn(found[1], error))
      .then(() => runMain.apply(this, args));
  };
}

function watchModules() {
  const load = Module.prototype.load;
  Module.prototype.load = function (file) {
    const result = load.apply(this, arguments);
    const found = MODULES.find(([pattern]) => pattern.test(file));
    if (found) attach(found[1], this);
    return result;
  };
}

function watchEmitters() {
  const init = EventEmitter.init;
  EventEmitter.init = function () {
    init.apply(this, arguments);
    const runner = this.constructor && EMITTERS.get(this.constructor.name);
    if (runner) attach(runner, this);
  };
}

// With tests in its own process, `node --test` makes its stream before this file is loaded.
function watchEarlyStream() {
  const emit = EventEmitter.prototype.emit;
  EventEmitter.prototype.emit = function (event) {
    if (event === 'test:enqueue') {
      EventEmitter.prototype.emit = emit;
      attach('node-test', this);
    }
    return emit.apply(this, arguments);
  };
}

function command() {
  try {
    return realpathSync(process.argv[1]);
  } catch (_) {
    return '';
  }
}

const results = process.env.AGENTDESK_RESULTS || process.env.TURBO_AGENTDESK_RESULTS;
// Turbo hides this variable from its tasks too.
if (results && existsSync(`${results}/tracing`)) process.env.AGENTDESK_TRACING = `${results}/tracing`;
if (process.env.AGENTDESK_TRACING) require('./tracing/start.cjs');

if (results) {
  if (require('worker_threads').isMainThread) {
    const path = command();
    require('./children.cjs').include(path);
    watchCommand(path);
    watchModules();
    if (/test-isolation[= ]none/.test(process.execArgv.join(' '))) watchEarlyStream();
    else watchEmitters();
  }
}
//# sourceURL=agentdesk/preload.cjs
