#include "host/assignment/score_tree.h"

#include "host/assignment/points.h"

/* Iterates with `node` set to each element of `nodes`, which may be null. */
#define FOR_EACH_NODE(node, nodes)                                                                 \
    for (size_t index_ = 0; (nodes) && index_ < (nodes)->len && ((node) = (nodes)->pdata[index_]); \
         index_++)

static struct pr_score_node *add_node(struct pr_score_node *parent) {
    struct pr_score_node *node = g_new0(struct pr_score_node, 1);
    if (parent)
        g_ptr_array_add(parent->children, node);
    return node;
}

struct pr_score_node *pr_score_tree_add_test(struct pr_score_node *parent, size_t test_index) {
    struct pr_score_node *node = add_node(parent);
    node->test_index = test_index;
    return node;
}

struct pr_score_node *pr_score_tree_add_group(struct pr_score_node *parent, const char *name) {
    struct pr_score_node *node = add_node(parent);
    node->name = g_strdup(name);
    node->children = g_ptr_array_new_with_free_func((GDestroyNotify)pr_score_tree_free);
    node->prerequisites = g_ptr_array_new();
    return node;
}

void pr_score_tree_free(struct pr_score_node *node) {
    if (!node)
        return;
    g_free(node->name);
    g_clear_pointer(&node->children, g_ptr_array_unref);
    g_clear_pointer(&node->prerequisites, g_ptr_array_unref);
    g_free(node);
}

void pr_score_tree_set_max_points(struct pr_score_node *node, const int64_t *points) {
    node->max_points = node->children ? 0 : points[node->test_index];
    struct pr_score_node *child;
    FOR_EACH_NODE(child, node->children) {
        pr_score_tree_set_max_points(child, points);
    }
}

static int64_t aggregate_scores(enum pr_aggregation aggregation, int64_t accumulated,
                                int64_t score) {
    switch (aggregation) {
    case PR_AGGREGATE_MIN:
        return MIN(accumulated, score);
    case PR_AGGREGATE_MAX:
        return MAX(accumulated, score);
    default:
        return accumulated + score;
    }
}

static bool are_prerequisites_met(const struct pr_score_node *group) {
    const struct pr_score_node *prerequisite;
    FOR_EACH_NODE(prerequisite, group->prerequisites) {
        if (!prerequisite->all_passed)
            return false;
    }
    return true;
}

static void evaluate_node(struct pr_score_node *node, const double *credits);

static void evaluate_group(struct pr_score_node *group, const double *credits) {
    const struct pr_scoring_options *options = &group->options;
    int64_t counted_count = 0, accepted_count = 0;
    bool is_stopped = false;
    group->all_passed = true;
    group->score = 0;
    struct pr_score_node *child;
    FOR_EACH_NODE(child, group->children) {
        evaluate_node(child, credits);
        group->all_passed &= child->all_passed;
        bool is_counted = !child->options.ignored && !is_stopped;
        /* An ignored sample group that is rejected still ends the judging. */
        is_stopped |= options->stop_on_reject && !child->accepted;
        if (!is_counted) {
            child->score = 0;
            continue;
        }
        group->score = counted_count++ == 0
                           ? child->score
                           : aggregate_scores(options->aggregation, group->score, child->score);
        accepted_count += child->accepted;
    }
    group->accepted = accepted_count == counted_count || options->always_accept ||
                      (options->accept_if_any && accepted_count > 0);
    if (options->aggregation == PR_AGGREGATE_AVERAGE && counted_count > 0)
        group->score /= counted_count;
    if (options->has_fixed_score)
        group->score = options->fixed_score;
    bool prerequisites_met = are_prerequisites_met(group);
    group->all_passed &= prerequisites_met;
    if (!prerequisites_met || (options->all_or_nothing && !group->all_passed))
        group->score = 0;
}

static void evaluate_node(struct pr_score_node *node, const double *credits) {
    if (node->children) {
        evaluate_group(node, credits);
        return;
    }
    double credit = credits ? credits[node->test_index] : 1;
    node->accepted = node->all_passed = credit >= 0;
    node->score = node->accepted ? pr_round_points((double)node->max_points * credit)
                                 : MIN(node->options.reject_points, node->max_points);
}

/* Distributes `amount` among the tests under `node`, in proportion to each child's score, or
 * equally if no child has a score. */
static void distribute_score(const struct pr_score_node *node, int64_t amount, int64_t *scores) {
    if (!node->children)
        scores[node->test_index] = amount;
    const struct pr_score_node *child;
    int64_t remaining_weight = 0;
    FOR_EACH_NODE(child, node->children) {
        remaining_weight += child->score;
    }
    bool is_equal_split = node->children && remaining_weight == 0;
    if (is_equal_split)
        remaining_weight = node->children->len;
    FOR_EACH_NODE(child, node->children) {
        int64_t weight = is_equal_split ? 1 : child->score;
        int64_t child_amount =
            remaining_weight ? (int64_t)((__int128)amount * weight / remaining_weight) : 0;
        distribute_score(child, child_amount, scores);
        amount -= child_amount;
        remaining_weight -= weight;
    }
}

void pr_score_tree_compute_scores(struct pr_score_node *root, const double *credits,
                                  int64_t *scores) {
    evaluate_node(root, credits);
    distribute_score(root, root->score, scores);
}

void pr_score_tree_encode(const struct pr_score_node *node, GString *output) {
    const struct pr_scoring_options *options = &node->options;
    g_string_append_printf(output, "(%d%d%d%d%d%d %" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
                           options->aggregation, options->stop_on_reject, options->all_or_nothing,
                           options->always_accept, options->accept_if_any, options->ignored,
                           options->reject_points, node->max_points);
    if (options->has_fixed_score)
        g_string_append_printf(output, " =%" G_GINT64_FORMAT, options->fixed_score);
    const struct pr_score_node *prerequisite, *child;
    FOR_EACH_NODE(prerequisite, node->prerequisites) {
        g_string_append_printf(output, " %s", prerequisite->name);
    }
    FOR_EACH_NODE(child, node->children) {
        pr_score_tree_encode(child, output);
    }
    g_string_append_c(output, ')');
}
