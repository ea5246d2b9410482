// node-tap passes all results through the parser of its root test. As with tape, a test is one case.
'use strict';

const EventEmitter = require('events');
const { inspect } = require('util');
const { start } = require('../results.cjs');

module.exports = function () {
  let parser;
  const results = start('tap', () => parser?.results && !parser.bailedOut);
  if (!results) return;

  // The root is still being constructed. Its parser is the next one made.
  const init = EventEmitter.init;
  EventEmitter.init = function (...args) {
    init.apply(this, args);
    if (parser || this.constructor?.name !== 'Parser') return;
    parser = this;
    // `tap` makes each file a subtest. A file that is run directly is the root itself.
    const isCommand = /\/node_modules\//.test(process.argv[1]);
    follow(parser, isCommand ? [] : [process.argv[1]]);
  };

  // `names` begins with the file. Returns the function to call with the point that closes this test.
  function follow(level, [file, ...names]) {
    const on = (event, listener) => EventEmitter.prototype.on.call(level, event, results.guard(listener));
    const failuresBefore = results.failures;
    const failures = [];
    let assertions = 0;
    let subtests = 0;
    let closeSubtest;

    on('child', (child) => {
      subtests++;
      closeSubtest = follow(child, file ? [file, ...names, child.name] : [child.name]);
    });
    on('assert', (point) => {
      const close = closeSubtest;
      closeSubtest = null;
      if (close) close(point);
      else if (point.skip || point.todo) results.add(file ?? point.name, file ? [...names, point.name] : [], 'skipped');
      else if (point.ok) assertions++;
      else failures.push(explain(point));
    });
    if (level === parser) on('complete', () => (failures.length || assertions) && closeTest({ ok: true }));

    function closeTest(point) {
      if (point.skip || point.todo) results.add(file, names, 'skipped');
      else if (failures.length) results.add(file, names, 'failed', failures.join('\n'));
      else if (!point.ok && results.failures === failuresBefore) results.add(file, names, 'failed', explain(point));
      else if (assertions || !subtests) results.add(file, names, 'passed');
    }
    return closeTest;
  }
};

function explain({ name, diag }) {
  const { diff, stack, source, at, ...rest } = diag ?? {};
  return [name, diff ?? (diag && inspect(rest)), source, stack].filter(Boolean).join('\n');
}
//# sourceURL=agentdesk/tap.cjs
