/* Runs a firmware image in simavr at the pace of the wall clock, with its UART on a pty.
 * Prints the pty's name, and then each LED pin's duty in percent whenever one changes. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pty.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_hex.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { CYCLES_PER_STEP = 256 * 64 }; /* whole PWM periods: about a millisecond */

static avr_t *avr;
static int host;
static struct pin { int high; avr_cycle_count_t since, on; } pins[2];

static void account(struct pin *pin) {
    if (pin->high && avr->cycle > pin->since) pin->on += avr->cycle - pin->since;
    pin->since = avr->cycle;
}

static void pin_changed(avr_irq_t *irq, uint32_t value, void *pin) {
    account(pin);
    ((struct pin *)pin)->high = value & 1;
}

static void byte_out(avr_irq_t *irq, uint32_t value, void *unused) {
    unsigned char byte = value;
    if (write(host, &byte, 1) < 0) return; /* nobody is reading */
}

static void no_sleep(avr_t *unused, avr_cycle_count_t cycles) {}

int main(int count, char **arguments) {
    uint32_t size, base, flags = 0;
    uint8_t *code = read_ihex_file(arguments[1], &size, &base);
    avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    avr->frequency = 16000000;
    avr->sleep = no_sleep;
    avr_loadcode(avr, code, size, base);
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
    avr_irq_t *uart = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), 0);
    avr_irq_register_notify(uart + UART_IRQ_OUTPUT, byte_out, NULL);
    for (int i = 0; i < 2; i++)
        avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('B'), 1 + i), pin_changed, pins + i);

    int device;
    struct termios raw = {0};
    cfmakeraw(&raw);
    openpty(&host, &device, NULL, &raw, NULL);
    fcntl(host, F_SETFL, O_NONBLOCK);
    setlinebuf(stdout);
    printf("pty %s\n", ttyname(device));

    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (int shown[2] = {-9, -9}, parent = getppid(); getppid() == parent;) {
        const avr_cycle_count_t began = avr->cycle;
        while (avr->cycle - began < CYCLES_PER_STEP) avr_run(avr);
        int duty[2], changed = 0;
        for (int i = 0; i < 2; i++) {
            account(pins + i);
            const avr_cycle_count_t cycles = avr->cycle - began;
            duty[i] = (100 * pins[i].on + cycles - 1) / cycles; /* any light at all shows */
            changed |= abs(duty[i] - shown[i]) > 1 || !duty[i] != !shown[i];
            pins[i].on = 0;
        }
        if (changed) printf("duty %d %d\n", shown[0] = duty[0], shown[1] = duty[1]);
        unsigned char byte; /* 11 bytes a millisecond is 115200 baud */
        for (int i = 0; i < 11 && read(host, &byte, 1) == 1; i++) avr_raise_irq(uart + UART_IRQ_INPUT, byte);
        due.tv_nsec += CYCLES_PER_STEP * 1000 / 16;
        due.tv_sec += due.tv_nsec / 1000000000;
        due.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
}
