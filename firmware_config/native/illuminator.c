/* Infrared illuminator for an Arduino Uno or Nano (ATmega328P, 16 MHz).
 *
 * Lines at 115200 baud:
 *   ID          ->  gazed-illuminator 1
 *   SET 40 0    ->  OK 40 0      dark-pupil bank (D9) and bright-pupil bank (D10), 0 to 100
 *   all else    ->  ERROR        and both banks go off
 *
 * Nobody blinks at infrared, so nothing here trusts the host: the banks start off, level 100 is
 * only MOST_DUTY, and they go off unless SET is repeated.
 */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#include <string.h>

#define MOST_DUTY 128 /* of 256 */
#define HEARTBEAT_MS 500
#define LONGEST_LINE 16
#define DARK_PIN _BV(PB1)
#define BRIGHT_PIN _BV(PB2)

static volatile uint8_t inbox[64], inbox_end, milliseconds;

ISR(USART_RX_vect) { inbox[inbox_end++ % sizeof inbox] = UDR0; }
ISR(TIMER0_COMPA_vect) { milliseconds++; }

static void say(const char *text) {
    for (; *text; text++) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = *text;
    }
}

static void light(uint8_t dark, uint8_t bright) {
    /* A pin is high for OCR + 1 counts, so only disconnecting it makes it fully off. */
    OCR1A = (uint16_t)dark * (MOST_DUTY - 1) / 100;
    OCR1B = (uint16_t)bright * (MOST_DUTY - 1) / 100;
    TCCR1A = _BV(WGM10) | (dark ? _BV(COM1A1) : 0) | (bright ? _BV(COM1B1) : 0);
    PORTB &= ~((dark ? 0 : DARK_PIN) | (bright ? 0 : BRIGHT_PIN));
}

/* Reads a level and the character that must end it. Returns -1 for anything else. */
static int16_t level(const char **text, char end) {
    int16_t value = 0;
    const char *start = *text;
    while (**text >= '0' && **text <= '9' && value <= 100) value = 10 * value + *(*text)++ - '0';
    if (*text == start || **text != end || value > 100) return -1;
    (*text)++;
    return value;
}

/* Returns whether the line was a heartbeat. */
static uint8_t obey(const char *line) {
    if (!strcmp(line, "ID")) {
        say("gazed-illuminator 1\n");
        return 0;
    }
    const char *rest = line + 4;
    int16_t dark = strncmp(line, "SET ", 4) ? -1 : level(&rest, ' ');
    int16_t bright = dark < 0 ? -1 : level(&rest, '\0');
    if (bright < 0) {
        light(0, 0);
        say("ERROR\n");
        return 0;
    }
    light(dark, bright);
    say("OK");
    say(line + 3);
    say("\n");
    return 1;
}

int main(void) {
    MCUSR = 0;
    wdt_enable(WDTO_250MS); /* if this loop ever hangs, the reset lets go of the pins */
    DDRB = DARK_PIN | BRIGHT_PIN;
    light(0, 0);
    TCCR1B = _BV(WGM12) | _BV(CS10); /* 62.5 kHz, far too fast for an exposure to show */
    TCCR0A = _BV(WGM01);
    TCCR0B = _BV(CS01) | _BV(CS00);
    OCR0A = 249; /* 1 kHz */
    TIMSK0 = _BV(OCIE0A);
    UCSR0A = _BV(U2X0);
    UBRR0 = 16;
    UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);
    sei();

    char line[LONGEST_LINE + 1];
    uint8_t length = 0, inbox_start = 0, counted = 0;
    uint16_t silent_ms = 0;
    for (;;) {
        wdt_reset();
        for (; counted != milliseconds; counted++)
            if (silent_ms < HEARTBEAT_MS && ++silent_ms == HEARTBEAT_MS) light(0, 0);
        if (inbox_start == inbox_end) {
            sleep_mode();
            continue;
        }
        char next = inbox[inbox_start++ % sizeof inbox];
        if (next == '\n') {
            line[length] = '\0';
            if (obey(line)) silent_ms = 0;
            length = 0;
        } else if (length == LONGEST_LINE) {
            line[0] = '?'; /* too long, so it must not pass for its own beginning */
        } else if (next != '\r') {
            line[length++] = next ? next : '?';
        }
    }
}
