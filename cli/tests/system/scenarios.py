"""What a host does with each of the C programs here."""

import json
import random

import cocotb
import pytest
from bench import DESIGN, Bench, Refused, image, pauses
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext.axi import AxiStreamSink, AxiStreamSource

scenario = cocotb.test(timeout_time=2, timeout_unit="ms")


async def loaded(dut, surround=lambda bench: None):
    """A bench with the program loaded, and what `surround` has put around it."""
    bench = Bench(dut)
    await bench.power_up()
    surroundings = surround(bench)
    await bench.reset()
    with pytest.raises(Refused):
        await bench.command("START")
    await bench.load()
    return bench, surroundings


def worked(first):
    """What work.c leaves in `bytes` and in `sum`."""
    values, total = list(first.ljust(48, b"\0")), 0
    for step in range(3):
        for i in range(32):
            values[i + 1] = (values[i + 1] + values[i + 7 + step]) % 256
    for value in values:
        total = (total * 3 + value) % 2**32
    return bytes(values), total


@scenario
async def work(dut):
    bench, _ = await loaded(dut)
    host, text = bench.host, b"These bytes are changed by every run of this."
    cycles = json.loads((DESIGN.parent / "stats.json").read_text())["cycles"]

    async def check_run():
        assert await bench.until("DONE") == {"DONE"}
        assert await bench.get("EXIT_CODE") == 42
        assert (await host.read(bench.places["bytes"], 48), await bench.get("sum")) == worked(text)
        assert bytes(bench.stdout.read_nowait()) == b"ok"

    assert await bench.get("ID") == bench.stated("ID")
    for wrong in (bench.set("ID", 0), bench.set("COMMAND", 9), host.write(bench.places["END"], b"1"), host.read(44, 4)):
        with pytest.raises(Refused):
            await wrong

    # The end raises the interrupt once that is enabled.
    await bench.command("START")
    await check_run()
    assert await bench.get("CYCLES") == cycles and await bench.get("CYCLES_HIGH") == 0
    assert dut.irq.value == 0 and dut.done.value == 1
    await bench.set("IRQ_ENABLE", bench.values["END"])
    assert await bench.get("IRQ_PENDING") == bench.values["END"] and dut.irq.value == 1
    await bench.set("IRQ_PENDING", bench.values["END"])
    assert await bench.get("IRQ_PENDING") == 0 and dut.irq.value == 0

    # A second start is like the first, and the program does not notice a host that uses its memory.
    await bench.command("START")
    with pytest.raises(Refused):
        await bench.get("imem")
    accesses = 0
    while dut.irq.value == 0:
        value = random.getrandbits(32)
        await bench.set("unused", value)
        assert await bench.get("unused") == value
        accesses += 1
    await check_run()
    assert accesses > 3 and await bench.get("CYCLES") == cycles
    await bench.set("unused", 0)

    # So is one after a reset, and one that cuts another short. Bytes written in between count, and stay.
    await bench.reset()
    await bench.set_end()
    await host.write(bench.places["bytes"] + 1, b"ho")
    text = b"Tho" + text[3:]
    await bench.command("START")
    while await bench.get("CYCLES") < 30:
        pass
    await bench.command("START")
    await check_run()

    # What is written to a running program lasts for that run only. It is not done while its output waits.
    await bench.set("holds", 1)
    await bench.command("START")
    bench.stdout.pause = True
    await bench.set("released", 1)
    await ClockCycles(dut.clk, cycles + 50)
    assert await bench.status() == {"RUNNING"} and await bench.get("sum") == worked(text)[1]
    bench.stdout.set_pause_generator(pauses(0.8))
    await check_run()
    await bench.command("START")
    assert await bench.get("released") == 0
    await bench.command("STOP")
    assert await bench.status() == set() and dut.running.value == 0
    bench.stdout.clear_pause_generator()
    bench.stdout.pause = False
    await bench.set("holds", 0)

    # Each step is one cycle, also with accesses in between.
    for step in range(1, 31):
        await bench.command("STEP")
        assert await bench.until("PAUSED") == {"RUNNING", "PAUSED"}
        assert await bench.get("CYCLES") == step and await bench.get("unused") == 0
        assert step > 1 or await bench.get("PC") == 1
    await bench.command("RESUME")
    await bench.command("PAUSE")
    held = await bench.get("CYCLES")
    assert 30 < held < cycles and await bench.status() == {"RUNNING", "PAUSED"} and await bench.get("CYCLES") == held
    await bench.command("RESUME")
    await check_run()
    assert await bench.get("CYCLES") == cycles

    await bench.command("CLEAR")
    assert await host.read(bench.places["bytes"], 48) == bytes(48)
    with pytest.raises(Refused):
        await bench.command("START")


@scenario
async def streams(dut):
    bench, (source, sink) = await loaded(dut, Bench.streams)
    width = len(dut.S_stream_in_tdata) // 8

    # A core that is stopped while it waits takes no word.
    await bench.command("START")
    while await bench.get("CYCLES") < 50:
        pass
    await bench.command("STOP")

    # Each run takes one packet, and leaves the others.
    packets = [random.randbytes(width * words) for words in (60, 1, 2)]
    for packet in packets:
        await source.send(packet)
    for packet in packets:
        assert await bench.run() == 0
        assert bytes(sink.recv_nowait()) == bytes(byte ^ 0x5A for byte in packet) + bytes([len(packet) % 256])
    assert sink.empty() and source.idle()


@scenario
async def dialogue(dut):
    def partners(bench):
        return bench.stream(AxiStreamSource, "S_stream_in"), bench.stream(AxiStreamSink, "T_stream_out")

    bench, (source, sink) = await loaded(dut, partners)
    await bench.command("START")
    for _ in range(7):
        question = await with_timeout(sink.recv(), 20, "us")
        await source.send((3 * int.from_bytes(question.tdata, "little")).to_bytes(4, "little"))
    await bench.until("DONE")
    assert await bench.get("EXIT_CODE") == 3**7


@scenario
async def sleep(dut):
    dut.S_wake.value = 0
    bench, (source, sink) = await loaded(dut, Bench.streams)
    await bench.set("IRQ_ENABLE", bench.values["REQUEST"])
    await bench.command("START")

    async def pulse():
        dut.S_wake.value = 1
        await RisingEdge(dut.clk)
        dut.S_wake.value = 0

    for count, wake in enumerate((lambda: bench.command("WAKE"), pulse)):
        assert await bench.until("ASLEEP") == {"RUNNING", "ASLEEP"} and dut.S_sleep.value == 1
        await bench.set("job", 10 + count)
        await ClockCycles(dut.clk, 40)
        assert await bench.get("wakings") == count and dut.irq.value == 0
        await wake()
        await RisingEdge(dut.irq)
        assert await bench.get("result") == 11 + count
        await bench.set("IRQ_PENDING", bench.values["REQUEST"])

    # A call that comes before the sleep is not lost.
    await bench.until("ASLEEP")
    await pulse()
    await ClockCycles(dut.clk, 4)
    assert dut.S_sleep.value == 0
    await pulse()
    await ClockCycles(dut.clk, 100)
    assert await bench.get("wakings") == 4 and dut.S_sleep.value == 1

    await source.send(b"awake\0")
    await bench.until("DONE")
    assert bytes(sink.read_nowait()) == b"awake" and await bench.get("EXIT_CODE") == 7


class Outside:
    """Memory that notes every access, and has nothing at one address."""

    def __init__(self, contents):
        self.contents, self.reads, self.writes = contents, [], []

    async def read(self, address, length):
        self.reads.append(address)
        return bytes(self.contents.get(at, 0) for at in range(address, address + length))

    async def write(self, address, data):
        if address == 0x40000FFC:
            raise Refused
        self.writes.append((address, bytes(data)))
        self.contents.update(enumerate(data, address))


@scenario
async def master(dut):
    base = 0x40000000
    first = random.randbytes(0x140)
    outside = Outside(dict(enumerate(first, base)))
    bench, _ = await loaded(dut, lambda bench: bench.serve(outside))

    # The host uses the memory within meanwhile.
    await bench.command("START")
    while "DONE" not in await bench.status():
        assert await bench.get("inside") == 5
    order = bench.order
    code = int.from_bytes(first[4:8], order) + first[9] + int.from_bytes(first[14:16], order, signed=True) + 5
    code %= 2**32
    assert await bench.get("EXIT_CODE") == code

    # Each register is reached once, in the program's order, and no byte beside a store is written.
    registers = [address // 4 * 4 for address in outside.reads if not base + 0x104 <= address < base + 0x128]
    assert registers == [base + 4, base + 8, base + 12, 0x50000000, 0x200]
    mixed, half = (0x0A0B0C0D).to_bytes(4, order), (0x4455).to_bytes(2, order)
    copies = [write for write in outside.writes if base + 0x200 <= write[0] < base + 0x300]
    assert [write for write in outside.writes if write not in copies] == [
        (base + 0x20, code.to_bytes(4, order)),
        (base + 0x25, b"\x11"),
        (base + 0x2A, (0x2233).to_bytes(2, order)),
        (0x50000002, half),
        (0x50000006, half[1:]),
        (0x202, mixed[2:]),
    ]
    assert await bench.get("mixed") == 0x0A0B0C0D
    assert await bench.host.read(bench.places["dmem_data"] + 0x200, 4) == mixed[:2] + bytes(2)
    copied = sorted(byte for address, data in copies for byte in enumerate(data, address))
    assert copied == [(base + 0x203 + i, (first[0x105 + i] + 1) % 256) for i in range(32)]

    await bench.set("fails", 1)
    await bench.command("START")
    assert await bench.until("DONE") == {"DONE", "FAULT"} and await bench.get("EXIT_CODE") == 2**32 - 1
    await bench.set("fails", 0)
    assert await bench.run() == code


@scenario
async def outside(dut):
    words = ((4 * address, word.to_bytes(4, "little")) for address, word in image("dmem_data"))
    memory = Outside(dict(byte for address, word in words for byte in enumerate(word, address)))
    bench, _ = await loaded(dut, lambda bench: bench.serve(memory))
    assert "dmem_data" not in bench.places
    assert await bench.run() == 308
    assert memory.writes[-1][1] == (308).to_bytes(4, "little")
