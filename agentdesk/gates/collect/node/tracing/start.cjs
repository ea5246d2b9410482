// Notes which watched statements each test file runs, and leaves out the files that are not asked for.
// It is loaded in every process and thread of a run that measures, and never in one whose verdict counts.
'use strict';

const { readFileSync, realpathSync } = require('fs');
const path = require('path');
const { isMainThread } = require('worker_threads');

const FOLDER = process.env.AGENTDESK_TRACING;
const OPTION = `--require "${__filename.replace(/["\\]/g, '\\$&')}"`;
const request = FOLDER ? JSON.parse(readFileSync(`${FOLDER}/request.json`, 'utf8')) : { points: {}, only: null };
const only = request.only && new Set(request.only);
// A child process works for this test file, and a runner that finds it set is inside one.
const isInsideTest = Boolean(process.env.AGENTDESK_TEST);
let recorder;

function relative(file) {
  try {
    return path.relative(request.root, realpathSync(file));
  } catch (_) {
    return file;
  }
}

exports.isWanted = (file) => !only || isInsideTest || only.has(relative(file));

// Never none, since a runner with no tests fails, and would stop a chain of packages.
exports.choose = function (tests, fileOf) {
  const wanted = tests.filter((test) => exports.isWanted(fileOf(test)));
  return wanted.length ? wanted : tests.slice(0, 1);
};

// For a runner that has many test files in one process.
exports.enter = function (file) {
  const test = file && relative(file);
  if (!test || isInsideTest || test === process.env.AGENTDESK_TEST) return;
  if (recorder) recorder.flush();
  process.env.AGENTDESK_TEST = test;
};

// A child that is given an environment of its own is watched too.
function followChildren() {
  const children = require('child_process');
  const withTracing = (env) => ({
    ...env,
    AGENTDESK_TRACING: FOLDER,
    AGENTDESK_TEST: process.env.AGENTDESK_TEST || '',
    NODE_OPTIONS: `${(env.NODE_OPTIONS || '').replace(OPTION, '')} ${OPTION}`.trim(),
  });
  Object.assign(process.env, withTracing({ NODE_OPTIONS: process.env.NODE_OPTIONS }));
  for (const name of ['spawn', 'spawnSync', 'fork', 'exec', 'execSync', 'execFile', 'execFileSync']) {
    // A proxy keeps the form that `promisify` looks for.
    children[name] = new Proxy(children[name], {
      apply: (start, self, args) =>
        start.apply(self, args.map((each) => (each && each.env ? { ...each, env: withTracing(each.env) } : each))),
    });
  }
}

if (FOLDER) {
  if (process.env.NODE_TEST_CONTEXT && isMainThread && process.argv[1]) {
    if (!exports.isWanted(process.argv[1])) process.exit(0);
    exports.enter(process.argv[1]);
  }
  followChildren();
  if (Object.keys(request.points).some((file) => /\.[cm]?[jt]sx?$/.test(file))) {
    try {
      recorder = require('./recorder.cjs').start(FOLDER, request);
    } catch (_) {
      // The first process of `node --test` has no inspector, and runs no test.
    }
  }
}
//# sourceURL=agentdesk/tracing.cjs
