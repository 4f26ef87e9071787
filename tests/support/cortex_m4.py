"""Runs exported C on QEMU's Cortex-M4, and counts its instructions."""

import shutil
import subprocess
from typing import NamedTuple

import numpy as np

from cnnstudio import export

CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
TOOLS = ("arm-none-eabi-gcc", "qemu-system-arm")
MISSING = [tool for tool in TOOLS if not shutil.which(tool)]

# With -icount shift=0 an instruction takes 1 ns, and the board's timer runs at 25 MHz.
_INSTRUCTIONS_A_TICK = 40
_LINKER_SCRIPT = """
MEMORY { flash : ORIGIN = 0, LENGTH = 4M  ram : ORIGIN = 0x20000000, LENGTH = 4M }
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) KEEP(*(.init)) KEEP(*(.fini)) } > flash
    .ARM.exidx : { *(.ARM.exidx*) } > flash
    .data : { *(.data*) } > ram
    .bss : { __bss_start__ = .; *(.bss*) *(COMMON) __bss_end__ = .; } > ram
    . = ALIGN(8); end = .; __end__ = .;
}
"""
_START = """
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define TIMER ((volatile uint32_t *)0x40000000)
void initialise_monitor_handles(void);
static int run_all(FILE *in, FILE *out);
static void fault(void) { _Exit(9); }
static void reset(void) {
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* the floating-point unit */
    initialise_monitor_handles();
    TIMER[2] = TIMER[1] = UINT32_MAX;
    TIMER[0] = 1;
    FILE *out = fopen("out.bin", "wb");
    int wrong = run_all(fopen("in.bin", "rb"), out);
    fclose(out);
    _Exit(wrong);
}
__attribute__((section(".vectors"), used))
static const struct { uint32_t stack; void (*handlers[6])(void); } vectors = {
    0x20400000, {reset, fault, fault, fault, fault, fault}
};
"""
_RUNNER = """
#include "net{i}.h"
__attribute__((noinline)) static int run{i}(FILE *in, FILE *out) {{
    float *buffer = malloc(NET{i}_BUFFER_SIZE * 4);
    int wrong = net{i}_self_test(buffer);
    if (wrong) printf("the self-test of net{i} failed\\n"), fflush(stdout);
    for (int n = 0; n < {count}; n++) {{
        memset(buffer, 0xff, NET{i}_BUFFER_SIZE * 4);
        wrong += fread(buffer, 4, NET{i}_INPUT_SIZE, in) != NET{i}_INPUT_SIZE;
        uint32_t ticks = TIMER[1];
        const float *y = net{i}_run(buffer);
        ticks -= TIMER[1];
        fwrite(&ticks, 4, 1, out);
        fwrite(y, 4, NET{i}_OUTPUT_SIZE, out);
    }}
    free(buffer);
    return wrong;
}}
"""


class Result(NamedTuple):
    outputs: np.ndarray
    instructions: int  # of one run, as a mean over the batch


def run_on_cortex_m4(cases, folder, flags=("-O2",)):
    """A Result for each (network, batch). The self-tests must pass too."""
    main = _START
    for i, (network, x) in enumerate(cases):
        export(network, folder / f"net{i}.c")
        main += _RUNNER.format(i=i, count=len(x))
    calls = "".join(f"wrong |= !!run{i}(in, out); " for i in range(len(cases)))
    main += f"static int run_all(FILE *in, FILE *out) {{ int wrong = 0; {calls}return wrong; }}\n"
    (folder / "main.c").write_text(main)
    (folder / "board.ld").write_text(_LINKER_SCRIPT)
    (folder / "in.bin").write_bytes(
        b"".join(n.as_batch(x).astype("f4").tobytes() for n, x in cases)
    )
    sources = ["main.c", *(f"net{i}.c" for i in range(len(cases)))]
    linking = ["--specs=rdimon.specs", "-nostartfiles", "-T", "board.ld", "-lm", "-o", "main.elf"]
    board = ["-M", "mps2-an386", "-nographic", "-nic", "none", "-semihosting", "-icount", "shift=0"]
    for command in (
        [TOOLS[0], *STRICT, *CORTEX_M4, *flags, *sources, *linking],
        [TOOLS[1], *board, "-kernel", "main.elf"],
    ):
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=300
        )
        assert done.returncode == 0, (done.returncode, (done.stdout + done.stderr).decode()[:3000])
    results, words = [], np.fromfile(folder / "out.bin", "u4")
    for network, x in cases:
        rows, words = np.split(words, [len(x) * (1 + np.prod(network.output_shape))])
        ticks, outputs = np.split(rows.reshape(len(x), -1), [1], axis=1)
        outputs = outputs.copy().view("f4").reshape(len(x), *network.output_shape)
        results.append(Result(outputs, round(ticks.mean() * _INSTRUCTIONS_A_TICK)))
    return results
