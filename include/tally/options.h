/* The runtime flags. Nothing here collects. */
#ifndef TALLY_OPTIONS_H
#define TALLY_OPTIONS_H

#include <tally/base.h>

typedef struct tally_options tally_options;

/* The defaults, or null when out of memory. */
TALLY_API tally_options* tally_options_new(void);
TALLY_API void tally_options_free(tally_options* options);

/* Sets one flag, named without its dashes. `value` is null for a flag given bare. The later setting wins. */
TALLY_API tally_status tally_options_set(tally_options* options, const char* name, const char* value);

/* Reads TALLY_OPTIONS, then takes the `--mem-*` and `--gc-*` flags out of `argv`, up to `--` or the first word that is
 * no flag. On an error `argc` and `argv` stay as they were. */
TALLY_API tally_status tally_options_parse(tally_options* options, int* argc, char** argv);

/* For a VM with its own option loop: read TALLY_OPTIONS first, then offer each word. */
typedef enum tally_offer { TALLY_OFFER_TAKEN, TALLY_OFFER_NOT_MINE, TALLY_OFFER_BAD_VALUE } tally_offer;
TALLY_API tally_status tally_options_read_environment(tally_options* options);
TALLY_API tally_offer tally_options_offer(tally_options* options, const char* word);

/* The flags' part of a VM's `--help`. */
TALLY_API const char* tally_options_help(void);

#endif
