/* Reading a command line, by a table of the command's options. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/cli.h"

typedef struct {
    bool (*read)(const char *text, void *target); /* false if the text is not what is expected */
    const char *expected;                         /* completes "--name takes ..." */
} OptionType;

/* The types of the targets are in the comments. */
extern const OptionType option_text;        /* char *, to be freed; not empty */
extern const OptionType option_texts;       /* GPtrArray *, which takes a copy; not empty */
extern const OptionType option_from_0;      /* uint32_t */
extern const OptionType option_from_1;      /* uint32_t */
extern const OptionType option_real_number; /* double */

typedef struct {
    const char *name;
    const char *operand;    /* stands for the value in the help; NULL for a switch */
    const OptionType *type; /* NULL for a switch, whose target is a bool */
    void *target;
    const char *help;
    bool may_repeat; /* otherwise a second, different value is refused */
} Option;

typedef struct {
    const char *usage, *summary;
    guint least, most;     /* operands */
    const Option *options; /* ended by {0}, or NULL */
    GPtrArray *given;      /* if not NULL, takes "--name" or "--name=value" for each option given */
} CommandLine;

/* Fills the options' targets, and returns the operands; or NULL after saying what is wrong. */
GStrv parse_command_line(char **arguments, const CommandLine *line);
/* The same for a command without options. */
GStrv parse_operands(char **arguments, const char *usage, const char *summary, guint least,
                     guint most);
/* Says what is wrong with the command line, and where to find help. Returns EXIT_USAGE. */
G_GNUC_PRINTF(1, 2) int complain_of_usage(const char *format, ...);

#endif
