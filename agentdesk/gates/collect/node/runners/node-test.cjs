// node:test sends every reporter the events of one stream, however it was started. This listens to that stream.
'use strict';

const { absolute, describe, start } = require('../results.cjs');

const STDERR_CHARACTERS = 20000;

module.exports = function (stream) {
  const results = start('node:test');
  if (!results) return;
  const on = (event, listener) => stream.on(event, results.guard(listener));
  const open = [];
  const stderr = new Map();

  on('test:start', ({ name, nesting, file }) => {
    open.length = nesting;
    if (nesting) open[nesting - 1].hasChildren = true;
    // A file that crashed, or has no tests, is reported as a test that is named for it.
    const isFile = !nesting && (file ? absolute(name) === absolute(file) : /\.[cm]?[jt]s$/.test(name));
    open.push(isFile ? { file: name } : { name, file: file ?? process.argv[1] });
  });

  // Why a file did not load is only in what it printed.
  on('test:stderr', ({ file, message }) => {
    stderr.set(absolute(file), ((stderr.get(absolute(file)) ?? '') + message).slice(-STDERR_CHARACTERS));
  });

  function add({ nesting, skip, todo, details }, outcome) {
    const [{ file }] = open;
    const { name, hasChildren } = open[nesting];
    const names = open.slice(0, nesting + 1).map((test) => test.name);
    const error = details?.error;
    if (skip || todo) {
      if (!hasChildren) results.add(file, names, 'skipped');
    } else if (outcome === 'passed') {
      if (!hasChildren && details?.type !== 'suite') results.add(file, names, outcome);
    } else if (error?.failureType !== 'subtestsFailed') {
      const printed = name === undefined && stderr.get(absolute(file));
      results.add(file, names, outcome, printed || describe(error?.cause ?? error));
    }
  }

  on('test:pass', (test) => add(test, 'passed'));
  on('test:fail', (test) => add(test, 'failed'));
  on('test:plan', ({ nesting }) => nesting === 0 && results.end(true));
};
//# sourceURL=agentdesk/node-test.cjs
