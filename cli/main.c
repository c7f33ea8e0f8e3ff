#include "cli/cli.h"
#include "cli/lib/crash_report.h"
#include "cli/lib/installation.h"
#include "cli/lib/python.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

static int command_python(char **arguments)
{
    return python_hand_over(arguments[0], arguments);
}

static const struct {
    const char *name, *arguments, *help;
    int (*run)(char **arguments);
} commands[] = {
    {"run", "CHAIN", "Reconstruct events", command_run},
    {"submit", "CHAIN --jobs N ...", "Run shards on Slurm, and merge them", command_submit},
    {"bench", "CHAIN --input PATH", "Measure events per second, input in memory", command_bench},
    {"check", "CHAIN", "Validate a chain; with --deep, test its modules", command_check},
    {"graph", "CHAIN", "Print a chain's graph, for Graphviz", command_graph},
    {"inspect", "[NAME]", "List or describe plugins, chains, schemas, or a file", command_inspect},
    {"compare", "A.h5 B.h5", "Show the first difference between two files", command_compare},
    {"merge", "--output FILE ...", "Join the outputs of shards", command_merge},
    {"adapt", "--input PATH ...", "Write a tracking chain for a detector", command_adapt},
    {"new-plugin", "NAME", "Start a plugin of your own, in a new folder", command_new_plugin},
    {"export", "FILE.h5 ...", "Convert an event file to ROOT or Parquet", command_python},
    {"plot", "FILE.h5...", "Plot efficiency, fakes and resolutions", command_python},
    {"display", "FILE.h5 ...", "Write a web page that shows events", command_python},
};

G_GNUC_PRINTF(2, 0) static void say_with(const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    (void)fprintf(stderr, "%s%s\n", prefix, line);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_with("", format, arguments);
    va_end(arguments);
}

int complain(int exit_status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_with("sagitta: ", format, arguments);
    va_end(arguments);
    return exit_status;
}

int complain_of(const SgError *error)
{
    return complain(error->status == SG_INVALID ? EXIT_USAGE : EXIT_FAILED, "%s", error->message);
}

const char *device_name(SgDevice device)
{
    return device == SG_DEVICE_GPU ? "gpu" : "cpu";
}

double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void print_usage(FILE *out)
{
    (void)fprintf(out, "Sagitta reconstructs particle collisions with chains of plugins.\n\n");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        (void)fprintf(out, "  sagitta %-11s%-20s  %s\n", commands[i].name, commands[i].arguments,
                      commands[i].help);
    }
    (void)fprintf(out,
                  "\nTry `sagitta run demo`. Each command has a --help.\n"
                  "--cflags, --nvccflags and --libs print the flags to build against Sagitta.\n"
                  "--docdir prints the folder of the manual and the examples.\n");
}

static int dispatch(char **arguments)
{
    const char *name = arguments[0];
    if (!name) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (g_str_equal(name, "--help") || g_str_equal(name, "-h") || g_str_equal(name, "help")) {
        print_usage(stdout);
        return EXIT_DONE;
    }
    if (g_str_equal(name, "--version")) {
        printf("sagitta %s\n", sg_version());
        return EXIT_DONE;
    }
    if (g_strv_contains(SG_NAMES("--cflags", "--nvccflags", "--libs", "--docdir"), name)) {
        return command_flags(arguments);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(name, commands[i].name)) {
            g_autofree char *program = g_strconcat("sagitta ", name, NULL);
            g_set_prgname(program);
            return commands[i].run(arguments);
        }
    }
    return complain(EXIT_USAGE, "there is no command '%s'; see sagitta --help", name);
}

/* The program stays in the C locale, in which GLib would print its help's ellipsis as "?". */
static void print_unconverted(const char *text)
{
    (void)fputs(text, stdout);
}

/* If standard output or error is closed, an output file could get its descriptor, and with it the
 * messages. /dev/null takes their place, read-only, so that writing to them still fails. */
static void occupy_closed_streams(void)
{
    int descriptor = 0;
    while (descriptor >= 0 && descriptor <= STDERR_FILENO) {
        descriptor = open("/dev/null", O_RDONLY);
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
}

static int run_command(char **argv, SgPythonLoader *loader)
{
    python_set_up(argv, loader);
    g_set_print_handler(print_unconverted);
    const int status = dispatch(argv + 1);
    /* An earlier flush may have failed, and left nothing for this one. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_DONE) {
        return complain(EXIT_FAILED, "cannot write the results to standard output");
    }
    return status;
}

int run_in_python(char **command_line, SgPythonLoader *loader)
{
    installation_set_program(command_line[0]);
    return run_command(command_line, loader);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    occupy_closed_streams();
    report_crashes(sg_describe_activity);
    return run_command(argv, NULL);
}
