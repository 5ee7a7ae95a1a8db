// Every kernel takes one buffer. Word 0 receives what enqueue_kernel returned, and work starts at word 8.
// All recursion is bounded, and nothing waits in a loop.

#define CHILDREN 16

#ifndef CONDITION
__kernel void minimal(__global int* out) {
    out[0] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(CHILDREN),
                            ^{ out[8 + get_global_id(0)] = 100 + get_global_id(0); });
}

#endif

#ifdef THOROUGH
static void grandchild(__global int* out) { out[8 + get_global_id(0)] = out[1] + get_global_id(0); }

static void child(__global int* out) {
    out[1] = 100;
    out[0] |= enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(CHILDREN), ^{ grandchild(out); });
}

__kernel void nested(__global int* out) {
    out[0] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ child(out); });
}

// The parent writes after it has enqueued, and a child that waits for it must see that.
__kernel void flags(__global int* out) {
    const queue_t queue = get_default_queue();
    int status = enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(6),
                                ^{ out[8 + get_global_id(0)] = out[1] + get_global_id(0); });
    status |= enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP, ndrange_1D(5),
                             ^{ out[14 + get_global_id(0)] = out[1] + 6 + get_global_id(0); });
    status |= enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(5),
                             ^{ out[19 + get_global_id(0)] = 111 + get_global_id(0); });
    out[0] = status;
    out[1] = 100;
}

// Two children that do not commute, held in order by a user event and a marker.
__kernel void events(__global int* out) {
    const queue_t queue = get_default_queue();
    clk_event_t gate = create_user_event();
    clk_event_t first;
    clk_event_t marker;
    int status = enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(CHILDREN), 1, &gate, &first,
                                ^{ out[8 + get_global_id(0)] = 50; });
    status |= enqueue_marker(queue, 1, &first, &marker);
    status |= enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(CHILDREN), 1, &marker, 0,
                             ^{ out[8 + get_global_id(0)] = out[8 + get_global_id(0)] * 2 + get_global_id(0); });
    set_user_event_status(gate, CL_COMPLETE);
    release_event(gate);
    release_event(first);
    release_event(marker);
    out[0] = status;
}

__kernel void local_arguments(__global int* out) {
    out[0] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(CHILDREN, 4),
                            ^(__local void* room) {
                                __local int* shared = (__local int*)room;
                                shared[3 - get_local_id(0)] = 100 + get_group_id(0) * 4 + 3 - get_local_id(0);
                                barrier(CLK_LOCAL_MEM_FENCE);
                                out[8 + get_global_id(0)] = shared[get_local_id(0)];
                            },
                            (uint)(4 * sizeof(int)));
}

// The child is slow enough to still be running if the parent's event does not wait for it.
__kernel void slow_child(__global int* out) {
    out[0] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(CHILDREN), ^{
        __global volatile int* own = out + 8 + get_global_id(0);
        for (int i = 0; i < 100000; ++i) {
            *own = i;
        }
        *own = 100 + get_global_id(0);
    });
}

// Word 1 counts the children that were accepted, and word 2 those that ran.
__kernel void flood(__global int* out) {
    for (int i = 0; i < 20000 && out[0] == CLK_SUCCESS; ++i) {
        out[0] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1),
                                ^{ atomic_inc((__global volatile int*)&out[2]); });
        out[1] += out[0] == CLK_SUCCESS;
    }
}
#endif

#ifdef CONDITION
__kernel void conditional(__global int* out) {
    if (CONDITION) {
        out[0] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ out[8] = 100; });
    }
}
#endif
