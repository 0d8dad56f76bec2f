"""A host and its surroundings for tram_system. All that it knows of the design comes from system.md."""

import logging
import os
import random
import re
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiLiteSlave,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

DESIGN = Path(os.environ["DESIGN"])


class Refused(Exception):
    """An access has ended with an error."""


def pauses(share=0.3):
    """Random pauses, now and then a long one."""
    while True:
        yield from [True] * 12 if random.random() < 0.02 else [random.random() < share]


def pause_channels(model):
    writes, reads = model.write_if, model.read_if
    for channel in (writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel):
        channel.set_pause_generator(pauses())


def image(name):
    """The address and the value of each word of a .hex file."""
    address = 0
    for line in (DESIGN / f"{name}.hex").read_text().split():
        if line.startswith("@"):
            address = int(line[1:], 16)
        else:
            yield address, int(line, 16)
            address += 1


class AxiHost:
    def __init__(self, dut):
        self.master = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), dut.clk, dut.rst)

    def start_pausing(self):
        pause_channels(self.master)

    async def write(self, address, data):
        if (await self.master.write(address, data)).resp != AxiResp.OKAY:
            raise Refused

    async def read(self, address, length):
        answer = await self.master.read(address, length)
        if answer.resp != AxiResp.OKAY:
            raise Refused
        return answer.data


class WishboneHost:
    def __init__(self, dut):
        self.dut, self.is_erratic = dut, False
        dut.wb_cyc.value = dut.wb_stb.value = 0

    def start_pausing(self):
        self.is_erratic = True

    async def cycle(self, word, select=15, value=None):
        dut = self.dut
        if self.is_erratic and random.random() < 0.2:
            # A read that is given up before its answer can have come.
            dut.wb_cyc.value, dut.wb_stb.value, dut.wb_we.value, dut.wb_adr.value = 1, 1, 0, 0
            await RisingEdge(dut.clk)
            dut.wb_cyc.value = dut.wb_stb.value = 0
            await RisingEdge(dut.clk)
        dut.wb_cyc.value, dut.wb_stb.value, dut.wb_we.value = 1, 1, int(value is not None)
        dut.wb_adr.value, dut.wb_sel.value, dut.wb_dat_w.value = word, select, value or 0
        await RisingEdge(dut.clk)
        while dut.wb_ack.value == 0 and dut.wb_err.value == 0:
            await RisingEdge(dut.clk)
        dut.wb_cyc.value = dut.wb_stb.value = 0
        if dut.wb_err.value == 1:
            raise Refused
        return int(dut.wb_dat_r.value).to_bytes(4, "little") if value is None else None

    async def write(self, address, data):
        while data:
            offset = address % 4
            part, data = data[: 4 - offset], data[4 - offset :]
            select = (1 << len(part)) - 1 << offset
            await self.cycle(address // 4, select, int.from_bytes(part, "little") << 8 * offset)
            address += len(part)

    async def read(self, address, length):
        words = [await self.cycle(word) for word in range(address // 4, (address + length + 3) // 4)]
        return b"".join(words)[address % 4 :][:length]


async def wishbone_slave(dut, prefix, target):
    """Answers after a random wait, which may be none."""
    pins = {
        name: getattr(dut, f"{prefix}_{name}")
        for name in ["cyc", "stb", "we", "adr", "sel", "dat_w", "dat_r", "ack", "err"]
    }
    pins["ack"].value = pins["err"].value = 0
    for is_pausing in pauses(0.5):
        await dut.clk.falling_edge
        pins["ack"].value = pins["err"].value = 0
        if is_pausing or pins["cyc"].value != 1 or pins["stb"].value != 1:
            continue
        address, select = 4 * int(pins["adr"].value), int(pins["sel"].value)
        first, length = (select & -select).bit_length() - 1, select.bit_count()
        try:
            if pins["we"].value == 1:
                await target.write(address + first, int(pins["dat_w"].value).to_bytes(4, "little")[first:][:length])
            else:
                pins["dat_r"].value = int.from_bytes(await target.read(address + first, length), "little") << 8 * first
            pins["ack"].value = 1
        except Refused:
            pins["err"].value = 1


class Bench:
    def __init__(self, dut):
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        self.dut, self.text = dut, (DESIGN / "system.md").read_text()
        self.is_axi = hasattr(dut, "s_axi_awvalid")
        self.order = re.search(r"variables are (\w+)-endian", self.text)[1]
        # Registers and variables by their names, and what the registers' values are called.
        self.places = {
            name: int(at, 16) for at, name in re.findall(r"^\| `(0x\w+)` \| `?(\w+)`? \|", self.text, re.MULTILINE)
        }
        self.values = {
            name: int(value) for value, name in re.findall(r"^\| \| (\d+): (\w+) \|", self.text, re.MULTILINE)
        }

    async def power_up(self):
        """Gives the first reset. Models are made during it, since no signal is defined before."""
        self.dut.rst.value = 1
        Clock(self.dut.clk, 10, "ns").start(start_high=False)
        await ClockCycles(self.dut.clk, 3)
        self.host = (AxiHost if self.is_axi else WishboneHost)(self.dut)
        unit = "IO" if hasattr(self.dut, "IO_stdout_tvalid") else "LSU"
        self.stdout = self.stream(AxiStreamSink, f"{unit}_stdout")

    async def reset(self):
        self.dut.rst.value = 1
        await ClockCycles(self.dut.clk, 2)
        self.dut.rst.value = 0
        await RisingEdge(self.dut.clk)

    def stream(self, kind, prefix):
        return kind(AxiStreamBus.from_prefix(self.dut, prefix), self.dut.clk, self.dut.rst)

    def streams(self):
        """The partners of unit S, which pause."""
        partners = self.stream(AxiStreamSource, "S_stream_in"), self.stream(AxiStreamSink, "S_stream_out")
        for partner in partners:
            partner.set_pause_generator(pauses(0.6))
        return partners

    def serve(self, target):
        """Answers the master port of the space `data`, with pauses."""
        if self.is_axi:
            bus = AxiLiteBus.from_prefix(self.dut, "m_axi_data")
            pause_channels(AxiLiteSlave(bus, self.dut.clk, self.dut.rst, target=target))
        else:
            cocotb.start_soon(wishbone_slave(self.dut, "m_wb_data", target))

    def stated(self, name):
        return int(re.search(rf"\b{name} is `(0x\w+)`", self.text)[1], 16)

    def order_of(self, name):
        """A register's name is in capitals."""
        return "little" if name.isupper() else self.order

    async def get(self, name):
        return int.from_bytes(await self.host.read(self.places[name], 4), self.order_of(name))

    async def set(self, name, value):
        await self.host.write(self.places[name], value.to_bytes(4, self.order_of(name)))

    async def command(self, name):
        await self.set("COMMAND", self.values[name])

    async def status(self):
        word = await self.get("STATUS")
        return {bit for bit in ("RUNNING", "DONE", "PAUSED", "ASLEEP", "BUSY", "FAULT") if word & self.values[bit]}

    async def until(self, bit):
        while bit not in (status := await self.status()):
            pass
        return status

    async def load(self):
        """Loads the program as the manual says. The host pauses only afterwards, which saves time."""
        await self.command("CLEAR")
        for start, name, stride in re.findall(
            r"^\| `(0x\w+)` \| `(\w+)` \| \d+ \| \d+ \| (\d+) \|", self.text, re.MULTILINE
        ):
            for address, word in image(name):
                await self.host.write(int(start, 16) + address * int(stride), word.to_bytes(int(stride), "little"))
        await self.set_end()
        self.host.start_pausing()

    async def set_end(self):
        for name in ("EXIT_FROM", "END"):
            await self.set(name, self.stated(name))

    async def run(self):
        """Gives the exit code."""
        await self.command("START")
        assert await self.until("DONE") == {"DONE"}
        return await self.get("EXIT_CODE")
