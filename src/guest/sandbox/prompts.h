/* prompts.h: reports to the host which byte ranges of stdout are input() prompts, so that a test
 * can accept the output with or without them. Recording does not change the output. */
#pragma once

#include "guest/python/python.h"

/* Initializes this module. Call it in the zygote. */
[[nodiscard]] bool pr_prompts_init();
/* Replaces the submission's input() with one that sends PR_MSG_PROMPT for each prompt. */
[[nodiscard]] bool pr_prompts_start_recording();
