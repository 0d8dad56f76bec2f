// Drives `tram debug --dap` with the client that VS Code's own adapters are tested with.
// usage: node client.js TRAM, in a folder with filter.c, filter.tceasm and forever.tceasm
'use strict';
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { resolve } = require('node:path');
const { DebugClient } = require('@vscode/debugadapter-testsupport');

const source = { path: resolve('filter.c') };
const thread = { threadId: 1 };

function start(...options) {
    const adapter = spawn(process.argv[2], ['debug', '--dap', ...options], { stdio: ['pipe', 'pipe', 'inherit'] });
    const client = new DebugClient('', '', 'tram');
    client.defaultTimeout = 120000;
    client.connect(adapter.stdout, adapter.stdin);
    return client;
}

async function move(client, request, reason, line) {
    const [, trace] = await Promise.all([client.send(request, thread), client.assertStoppedLocation(reason, { line })]);
    return trace.body.stackFrames;
}

async function variables(client, variablesReference, range) {
    const { body } = await client.variablesRequest({ variablesReference, ...range });
    return Object.fromEntries(body.variables.map((it) => [it.name, it]));
}

async function bySource() {
    const client = start();
    await assert.rejects(client.stackTraceRequest(thread), /no program/);
    await assert.rejects(client.launchRequest({ machine: 'quad', program: 'absent' }), /absent/);
    await client.hitBreakpoint({ machine: 'quad', program: 'filter.tceasm' }, { ...source, line: 43 });

    const wanted = [{ line: 26, condition: 'k == 2 && sample == 2' }, { line: 20 }, { line: 900 }, { line: 27, condition: 'z' }];
    const set = (await client.setBreakpointsRequest({ source, breakpoints: wanted })).body.breakpoints;
    assert.deepEqual(set.map((it) => [it.verified, it.line]), [[true, 26], [true, 24], [false, undefined], [false, undefined]]);
    await client.setBreakpointsRequest({ source, breakpoints: wanted.slice(0, 1) });
    await move(client, 'continue', 'breakpoint', 26);
    let frames = await move(client, 'stepIn', 'step', 18);
    assert.deepEqual(frames.slice(0, 3).map((it) => [it.name, it.line]), [['scale', 18], ['apply', 26], ['main', 43]]);

    const [locals, globals] = (await client.scopesRequest({ frameId: frames[1].id })).body.scopes;
    const own = await variables(client, locals.variablesReference);
    assert.deepEqual([own.sample.value, own.sum.value, own.k.value, own.f.type], ['2', '-4', '2', 'filter_t *']);
    const taps = (await variables(client, own.f.variablesReference)).taps;
    const part = await variables(client, taps.variablesReference, { start: 1, count: 2 });
    assert.deepEqual(Object.values(part).map((it) => [it.evaluateName, it.value]), [['f.taps[1]', '-5'], ['f.taps[2]', '7']]);
    assert.equal((await variables(client, globals.variablesReference)).gain.value, '1.5');

    const evaluate = async (expression, context) => (await client.evaluateRequest({ expression, context, frameId: frames[2].id })).body.result;
    assert.equal(await evaluate('total + filter.taps[3]', 'watch'), '27');
    await assert.rejects(evaluate('total = 1', 'hover'), /assignment/);
    assert.equal(await evaluate('total += 1000', 'repl'), '1016');
    const changed = await client.setVariableRequest({ variablesReference: taps.variablesReference, name: '[3]', value: '12' });
    assert.equal(changed.body.value, '12');

    await move(client, 'next', 'step', 19);
    await move(client, 'stepBack', 'step', 18);
    await move(client, 'stepOut', 'step', 26);
    await move(client, 'reverseContinue', 'breakpoint', 26);

    const { dataId } = (await client.dataBreakpointInfoRequest({ name: 'history[2]' })).body;
    await client.setDataBreakpointsRequest({ breakpoints: [{ dataId }] });
    await move(client, 'continue', 'data breakpoint', 44);
    await client.setFunctionBreakpointsRequest({ breakpoints: [{ name: 'depth', condition: 'n == 0' }] });
    frames = await move(client, 'continue', 'breakpoint', 32);
    assert.equal(frames.filter((it) => it.name === 'depth').length, 3);

    const ending = [client.waitForEvent('exited'), client.assertOutput('stdout', '1104 hi\n'), client.waitForEvent('terminated')];
    const [exited] = await Promise.all([...ending, client.continueRequest(thread)]);
    assert.equal(exited.body.exitCode, 0);
    await client.disconnectRequest();
}

async function whileRunning() {
    const client = start('-a', 'quad', 'forever.tceasm');
    await Promise.all([client.configurationSequence(), client.launch({})]);
    assert.equal((await client.threadsRequest()).body.threads.length, 1);
    await Promise.all([client.pauseRequest(thread), client.assertStoppedLocation('pause', {})]);
    await client.continueRequest(thread);
    await client.disconnectRequest();
}

bySource().then(whileRunning).then(() => console.log('done'), (error) => {
    console.error(error);
    process.exit(1);
});
