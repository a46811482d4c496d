#include "detectors/evaluate.h"

#include "detectors/reach.h"
#include "detectors/variables.h"

typedef struct {
    ULong called, argument, returned, result;
} Latest;

static Node *nodes;
static Latest *latest;

void evaluate_init(const Node *given)
{
    nodes = VG_(malloc)("nodes", detect_setup.node_count * sizeof *nodes);
    VG_(memcpy)(nodes, given, detect_setup.node_count * sizeof *nodes);
    latest = VG_(calloc)("latest", detect_setup.function_count + 1, sizeof *latest);
}

void evaluate_remember(UInt kind, const Activation *call, ULong clock)
{
    Latest *function = &latest[call->hook.detail];
    if (kind == POINT_CALL) {
        function->called = clock;
        function->argument = call->values[0];
    } else {
        function->returned = clock;
        function->result = call->values[RESULT];
    }
}

ULong evaluate_next(ULong number, Scene *scene, ULong after)
{
    const Node *node = &nodes[number];
    for (scene->each = after + 1; scene->each < detect_status.records; scene->each++) {
        const HeapBlock *block = &heap_blocks[scene->each];
        Bool member = node->value ? block->custom && block->listed && !heap_is_live(block)
                                  : heap_is_live(block);
        if (member && evaluate(node->left, scene))
            return scene->each;
    }
    return 0;
}

static ULong number_of(const HeapBlock *block) { return block ? block - heap_blocks : 0; }

static ULong load(Addr address, SizeT size)
{
    ULong value = 0;
    if (guest_accessible(address, size, VKI_PROT_READ) == size)
        VG_(memcpy)(&value, (const void *)address, size);
    return value;
}

static Bool has_mark(const HeapBlock *block, UInt mark, Scene *scene)
{
    if (!scene->marked)
        reach_mark();
    scene->marked = True;
    return (block->marks & mark) != 0;
}

static Long block_fact(UInt op, const HeapBlock *block, Scene *scene)
{
    switch (op) {
    case OP_BEGIN:
        return block->start;
    case OP_SIZE:
        return block->size;
    case OP_BORN:
        return block->born.clock;
    case OP_DIED:
        return block->died.clock;
    case OP_FREED_WITH:
        return block->died.clock ? block->start + block->freed_at : 0;
    case OP_OWNER:
        return block->born.thread;
    case OP_CUSTOM:
        return block->custom;
    case OP_REACHABLE:
        return has_mark(block, REACHABLE, scene);
    case OP_HELD_BY_LOST:
        return has_mark(block, HELD_BY_LOST, scene);
    default:
        return has_mark(block, LIBRARY_OWNED, scene);
    }
}

static Long variable_fact(UInt op, const Point *point)
{
    const HeapBlock *variable = point->variable;
    if (!variable)
        return 0;
    switch (op) {
    case OP_LOCAL:
        return variable->kind == RECORD_LOCAL;
    case OP_GLOBAL:
        return variable->kind == RECORD_GLOBAL;
    case OP_ELEMENT:
        return variable->kind == RECORD_ELEMENT;
    case OP_OVERRUNS:
        return variables_overrun(point);
    case OP_ENDED:
        return variable->ending;
    case OP_OFFSET:
        return variable->kind == RECORD_ELEMENT ? variable->index
                                                : (Long)(point->pointer - variable->start);
    default:
        return variable->size;
    }
}

static Long point_fact(const Node *node, Scene *scene)
{
    const Point *point = scene->point;
    switch (node->op) {
    case OP_POINTER:
        return point->pointer;
    case OP_POINTER_BLOCK:
        return number_of(point->block);
    case OP_WIDTH:
        return point->width;
    case OP_ARGUMENT:
        return point->call->values[node->value];
    case OP_ARGUMENT_BLOCK:
        return number_of(
            heap_block_of(point->call->values[node->value], point->call->tags[node->value]));
    case OP_NOW:
        return point->clock;
    case OP_THREAD:
        return point->thread->thread;
    case OP_UNDEFINED:
        return point->kind == POINT_USE;
    case OP_FAULT:
        return point->fault;
    case OP_RETURN_SLOT:
        return point->kind == POINT_DEREF_W &&
               frames_hit_return_slot(point->thread, point->pointer, point->width);
    case OP_LOAD:
        return load(evaluate(node->left, scene), node->value);
    case OP_INITIALIZED: {
        SizeT size = evaluate(node->right, scene);
        return shadow_defined_prefix(evaluate(node->left, scene), size) == size;
    }
    case OP_LAST_CALL:
        return latest[node->value].called;
    case OP_LAST_ARGUMENT:
        return latest[node->value].argument;
    case OP_LAST_RETURN:
        return latest[node->value].returned;
    default:
        return latest[node->value].result;
    }
}

static Long arithmetic(UInt op, Long left, Long right)
{
    switch (op) {
    case OP_EQUAL:
        return left == right;
    case OP_LESS:
        return left < right;
    case OP_ADD:
        return (ULong)left + right;
    case OP_SUBTRACT:
        return (ULong)left - right;
    case OP_MULTIPLY:
        return (ULong)left * right;
    case OP_DIVIDE:
        return right == 0 ? 0 : right == -1 ? (Long)-(ULong)left : left / right;
    case OP_REMAINDER:
        return right == 0 || right == -1 ? 0 : left % right;
    case OP_BIT_AND:
        return left & right;
    case OP_BIT_OR:
        return left | right;
    default:
        return (Int)left;
    }
}

Long evaluate(ULong number, Scene *scene)
{
    const Node *node = &nodes[number];
    switch (node->op) {
    case OP_NUMBER:
        return node->value;
    case OP_NOT:
        return !evaluate(node->left, scene);
    case OP_AND:
        return evaluate(node->left, scene) && evaluate(node->right, scene);
    case OP_OR:
        return evaluate(node->left, scene) || evaluate(node->right, scene);
    case OP_EXISTS:
        return evaluate_next(number, scene, 0) != 0;
    case OP_EACH:
        return scene->each;
    }
    if (node->op >= OP_LOCAL)
        return variable_fact(node->op, scene->point);
    if (node->op >= OP_BEGIN)
        return block_fact(node->op, &heap_blocks[evaluate(node->left, scene)], scene);
    if (node->op >= OP_POINTER)
        return point_fact(node, scene);
    Long left = evaluate(node->left, scene);
    return arithmetic(node->op, left, evaluate(node->right, scene));
}
