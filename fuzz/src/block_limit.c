/* Ends a host program after a fixed number of basic blocks, so that which programs count as endless does not depend on
 * how busy the host is. */
#include <unistd.h>

__attribute__((no_sanitize_coverage)) void __sanitizer_cov_trace_pc(void) {
    static int blocks;
    if (++blocks > 1000000) _exit(1);
}
