// Loads in every Node process of a test run, through NODE_OPTIONS. It asks Jest, Vitest and
// node:test for a report, and is itself the reporter for node:test.
const fs = require('node:fs');
const path = require('node:path');

const reports = process.env.FOLDWORK_REPORTS;
// Jest and Vitest report a test that their filter leaves out as skipped.
const filtered = process.argv.some((word) => /^(-t|--testNamePattern)\b/.test(word)) ? '-filtered' : '';
const reportFile = (runner, suffix) => path.join(reports, `${runner}-${process.pid}${filtered}.${suffix}`);
const script = process.argv[1] ?? '';
const flags = [...process.execArgv, ...(process.env.NODE_OPTIONS ?? '').split(' ')];
const count = (flag) => flags.filter((word) => word.split('=')[0] === flag).length;

// A test may start a runner of its own, whose tests are not the project's.
const pause = () => delete process.env.FOLDWORK_REPORTS;

// Stopping early would hide failures, and updating snapshots would make them.
function askForReport(...added) {
  const isBail = (word) => /^(-b|--bail(=.*)?)$/.test(word);
  const kept = process.argv.slice(2).filter((word, at, words) => {
    const isBailCount = /^\d+$/.test(word) && isBail(words[at - 1]);
    return !isBail(word) && !isBailCount && !/^(-u|--update(Snapshot)?)$/.test(word);
  });
  const hasOwnReport = kept.some((word) => word.startsWith('--outputFile'));
  const end = kept.includes('--') ? kept.indexOf('--') : kept.length;
  kept.splice(end, 0, '--bail=0', ...(hasOwnReport ? [] : added));
  process.argv.splice(2, Infinity, ...kept);
  pause();
}

// Node has read its options by now, so a reporter takes a new process.
function restartWithReporter() {
  const usual = Number.parseInt(process.versions.node) < 23 ? 'tap' : 'spec';
  const added = count('--test-reporter') ? [] : [`--test-reporter=${usual}`];
  if (!count('--test-reporter-destination')) added.push('--test-reporter-destination=stdout');
  const reporter = require('node:url').pathToFileURL(__filename);
  added.push(`--test-reporter=${reporter}`, '--test-reporter-destination=stdout');
  const words = [...process.execArgv, ...added, ...process.argv.slice(1)];
  const done = require('node:child_process').spawnSync(process.execPath, words, {
    stdio: 'inherit',
    env: { ...process.env, FOLDWORK_RESTARTED: '1' },
  });
  process.exit(done.status ?? 1);
}

function usesNodeTest() {
  if (count('--test')) return true;
  const isFile = fs.statSync(script || '.', { throwIfNoEntry: false })?.isFile();
  return isFile && /['"]node:test['"]/.test(fs.readFileSync(script, 'utf8'));
}

if (reports && require('node:worker_threads').isMainThread) {
  if (process.env.FOLDWORK_RESTARTED) pause();
  else if (/node_modules.*[\\/]jest(\.js)?$/.test(script)) {
    askForReport('--json', `--outputFile=${reportFile('jest', 'json')}`);
  } else if (/node_modules.*[\\/]vitest(\.mjs)?$/.test(script)) {
    const output = `--outputFile.json=${reportFile('vitest', 'json')}`;
    askForReport('--reporter=default', '--reporter=json', output);
  } else if (usesNodeTest()) restartWithReporter();
}

function failure(error, fallback) {
  const cause = error.cause ?? error;
  if (!cause.stack) return { message: fallback || String(cause), trace: fallback };
  return { message: `${cause.name}: ${cause.message}`, trace: cause.stack };
}

module.exports = async function* reporter(events) {
  const titles = [];
  const stderr = {};
  let outerFile;
  for await (const { type, data } of events) {
    if (type === 'test:stderr') stderr[data.file] = (stderr[data.file] ?? '') + data.message;
    if (type === 'test:start') {
      titles.splice(data.nesting, Infinity, data.name);
      if (data.nesting === 0) outerFile = data.file;
    }
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const error = data.details.error;
    const file = outerFile ?? script;
    const isFile = path.resolve(data.name) === file;
    const isGroup = isFile || data.details.type === 'suite';
    const failed = error && error.failureType !== 'subtestsFailed';
    if (isGroup && !failed) continue;
    const skipped = /does not match pattern|'only' option/.test(data.skip) ? 'deselected' : 'skipped';
    const state = data.skip || data.todo ? skipped : failed ? 'failed' : 'passed';
    const name = isFile ? '' : [...titles.slice(0, data.nesting), data.name].join('::');
    const failures = state === 'failed' ? [failure(error, (isFile && stderr[file]) || '')] : [];
    const record = { runner: 'node:test', file, name, state, failures };
    fs.appendFileSync(reportFile('node', 'jsonl'), `${JSON.stringify(record)}\n`);
  }
};
