#include "host/report/progress_bar.h"

#include "common/base/os.h"

#include <glib.h>
#include <stdio.h>

constexpr int BAR_WIDTH = 30;
constexpr int64_t REDRAW_INTERVAL_US = 100'000;

struct pr_progress_bar {
    size_t total_count;
    int64_t start_us, last_draw_us;
    bool is_enabled, is_visible;
};

struct pr_progress_bar *pr_progress_bar_new(size_t total_count) {
    struct pr_progress_bar *bar = g_new(struct pr_progress_bar, 1);
    int64_t now_us = pr_get_monotonic_us();
    /* The first draw waits for one interval, so that a short job shows no bar. */
    *bar = (struct pr_progress_bar){.total_count = total_count,
                                    .start_us = now_us,
                                    .last_draw_us = now_us,
                                    .is_enabled = total_count > 0 && isatty(STDERR_FILENO) &&
                                                  g_strcmp0(getenv("TERM"), "dumb") != 0};
    return bar;
}

void pr_progress_bar_free(struct pr_progress_bar *bar) {
    g_free(bar);
}

void pr_progress_bar_update(struct pr_progress_bar *bar, size_t done_count) {
    if (!bar->is_enabled)
        return;
    int64_t now_us = pr_get_monotonic_us();
    if (now_us - bar->last_draw_us < REDRAW_INTERVAL_US)
        return;
    char filled[BAR_WIDTH + 1] = "";
    memset(filled, '#', BAR_WIDTH * done_count / bar->total_count);
    fprintf(stderr, "\r[%-*s] %zu/%zu", BAR_WIDTH, filled, done_count, bar->total_count);
    if (done_count > 0)
        fprintf(stderr, ", %.0f s left",
                (double)(now_us - bar->start_us) / 1e6 * (double)(bar->total_count - done_count) /
                    (double)done_count);
    fputs("\033[K", stderr);
    bar->last_draw_us = now_us;
    bar->is_visible = true;
}

void pr_progress_bar_erase(struct pr_progress_bar *bar) {
    if (bar->is_visible)
        fputs("\r\033[K", stderr);
    bar->is_visible = false;
}
