// What every reproducer starts with. A section that follows an "@" line is included only if the program uses one of the
// names on that line.
//@
#pragma GCC diagnostic ignored "-Woverlength-strings"
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

cl_platform_id platform;
cl_device_id device;
cl_int status, first_error;
const char* _Atomic doing = "the start";
_Atomic unsigned steps;
int patience_ms = 2000;

void fail(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("FAILED: expected ");
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n  in %s\n", doing);
    (void)fflush(stdout);
    _Exit(1);
}

void pause_ms(long milliseconds) {
    const struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    nanosleep(&time, NULL);
}

void on_signal(int number) { fail("the call to return, got signal %d", number); }

void on_early_exit(void) {
    if (doing != NULL) {
        fail("the call to return, got exit()");
    }
}

void* watch_for_hangs(void* seconds) {
    for (uintptr_t still = 0, seen = 0; still < (uintptr_t)seconds * 10; seen = steps, pause_ms(100)) {
        still = seen == steps ? still + 1 : 0;
    }
    doing = doing != NULL ? doing : "exit()";
    fail("the call to return, got a hang of %d s", (int)(uintptr_t)seconds);
    return NULL;
}

void check(cl_int result) {
    if (result != CL_SUCCESS) {
        fail("CL_SUCCESS, got error %d", result);
    }
}

void step(const char* text) {
    doing = text;
    status = CL_SUCCESS;
    ++steps;
}

#define QUOTE(text) #text
#define AT(line, text) step("line " QUOTE(line) ": " text)
#define DO(...) (AT(__LINE__, #__VA_ARGS__), __VA_ARGS__)
// The call must succeed; or it may fail, and the first error is kept.
#define MUST(...) (AT(__LINE__, #__VA_ARGS__), __VA_ARGS__, check(status))
#define TRY(...) (AT(__LINE__, #__VA_ARGS__), __VA_ARGS__, first_error = first_error ? first_error : status)

// Takes the device that is most like the one described, or one whose name holds the program's argument.
void begin(const char* wanted, const char* platform_name, const char* name, const char* driver, cl_uint position,
           uintptr_t timeout) {
    pthread_t watcher;
    pthread_create(&watcher, NULL, watch_for_hangs, (void*)timeout);
    (void)atexit(on_early_exit);
    (void)signal(SIGSEGV, on_signal);
    (void)signal(SIGABRT, on_signal);
    cl_platform_id platforms[16];
    cl_uint platform_count = 0;
    int best = -1;
    char texts[3][1024] = {"", "", ""};
    clGetPlatformIDs(16, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < 16; ++p) {
        cl_device_id devices[64];
        cl_uint count = 0;
        clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof(texts[0]), texts[0], NULL);
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 64, devices, &count);
        for (cl_uint d = 0; d < count && d < 64; ++d) {
            clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof(texts[1]), texts[1], NULL);
            clGetDeviceInfo(devices[d], CL_DRIVER_VERSION, sizeof(texts[2]), texts[2], NULL);
            const int likeness = 8 * (strcmp(texts[0], platform_name) == 0) + 4 * (strcmp(texts[1], name) == 0) +
                                 2 * (strcmp(texts[2], driver) == 0) + (d == position);
            if (likeness > best && (wanted == NULL || strstr(texts[1], wanted) != NULL)) {
                best = likeness;
                platform = platforms[p];
                device = devices[d];
            }
        }
    }
    if (best < 0) {
        printf("There is no such OpenCL device.\n");
        doing = NULL;
        exit(2);
    }
    printf("Running on %s device.\n", best == 15 ? "the same kind of driver and" : "another driver or");
}

//@ expect_error
void expect_error(cl_int error) {
    if (first_error != error) {
        fail("the call before this to return %d, got %d", error, first_error);
    }
}

//@ new_host
unsigned char* new_host(size_t size, const void* contents) {
    const uintptr_t start = (uintptr_t)calloc(size + 8192, 1);
    return memcpy((void*)(start + 4096 - start % 4096), contents, size);
}

//@ number
const cl_uint* number(cl_uint given) {
    static cl_uint place;
    place = given;
    return &place;
}

//@ same
const void* same(size_t size, int byte) { return memset(malloc(size + 1), byte, size); }

//@ noise
const void* noise(size_t count, size_t width, uint32_t seed) {
    unsigned char* values = malloc(count * width);
    for (uint32_t index = 0, state = seed * 2654435761U + 1; index < count; ++index) {
        state = state * 1664525U + 1013904223U;
        const uint32_t value = state ^ (state >> 16);
        const unsigned char byte = (unsigned char)value;
        memcpy(values + index * width, width == 1 ? &byte : (const void*)&value, width);
    }
    return values;
}

//@ expect_data
void expect_data(const unsigned char* actual, size_t size, const void* expected) {
    for (size_t index = 0; index < size; ++index) {
        if (actual[index] != ((const unsigned char*)expected)[index]) {
            fail("byte %lu to be %d, got %d", (unsigned long)index, ((const unsigned char*)expected)[index],
                 actual[index]);
        }
    }
}

//@ expect_checksum
void expect_checksum(const unsigned char* actual, size_t size, uint32_t expected) {
    uint32_t sum = 2166136261U;
    for (size_t index = 0; index < size; ++index) {
        sum = (sum ^ actual[index]) * 16777619U;
    }
    if (sum != expected) {
        fail("data with the FNV-1a sum %#x, got %#x", expected, sum);
    }
}

//@ room value found
// Where queries put their answers.
void* answers[16384];

void* room(int slot, size_t size) {
    return answers[slot] = realloc(answers[slot], size + 64), memset(answers[slot], 0, size + 64);
}

uint64_t value(int slot, size_t width) { return width == 4 ? *(uint32_t*)answers[slot] : *(uint64_t*)answers[slot]; }

void* found(int slot, size_t index) { return ((void**)answers[slot])[index]; }

//@ expect_between
void expect_between(uint64_t actual, uint64_t least, uint64_t most) {
    if (actual < least || actual > most) {
        fail("%s%.0f, got %.0f",
             least == most    ? ""
             : actual < least ? "at least "
                              : "at most ",
             (double)(actual < least ? least : most), (double)actual);
    }
}

//@ expect_distinct
void expect_distinct(const void* made, const void* retained) {
    if (made == retained) {
        fail("a new object to have a handle of its own, got that of one which is still held");
    }
}

//@ status_of
cl_int status_of(cl_event event) {
    cl_int answer = CL_QUEUED;
    check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(answer), &answer, NULL));
    return answer;
}

//@ let_driver_run
#include <dirent.h>

// Those that run, or wait only for a processor or a disk. The caller is one. Only Linux tells.
int busy_threads(void) {
    int busy = 0;
    DIR* tasks = opendir("/proc/self/task");
    if (tasks == NULL) {
        return 0;
    }
    for (const struct dirent* task = readdir(tasks); task != NULL; task = readdir(tasks)) {
        char text[64] = "";
        (void)snprintf(text, sizeof(text), "/proc/self/task/%ld/stat", strtol(task->d_name, NULL, 10));
        FILE* file = fopen(text, "r");
        if (file != NULL) {
            busy += fgets(text, sizeof(text), file) != NULL && (strstr(text, ") R ") || strstr(text, ") D "));
            (void)fclose(file);
        }
    }
    closedir(tasks);
    return busy;
}

double driver_ms(void) {
    struct timespec all = {0, 0};
    struct timespec own = {0, 0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    return (double)(all.tv_sec - own.tv_sec) * 1e3 + (double)(all.tv_nsec - own.tv_nsec) / 1e6;
}

// Pauses, and goes on waiting until the driver's threads are idle or have had that much processor time.
void let_driver_run(int milliseconds) {
    const double enough = driver_ms() + milliseconds;
    pause_ms(milliseconds);
    for (int waited = 0, idle = 0; idle < 2 && waited < patience_ms && driver_ms() < enough; ++waited, ++steps) {
        idle = busy_threads() > 1 ? 0 : idle + 1;
        pause_ms(idle == 0);
    }
}

//@ expect_pending
void expect_pending(cl_event event) {
    if (status_of(event) <= CL_COMPLETE) {
        fail("the command to be waiting still, got status %d", status_of(event));
    }
}

//@ expect_complete
void expect_complete(cl_event event, int within_ms) {
    for (; within_ms > 0 && status_of(event) != CL_COMPLETE; --within_ms, ++steps) {
        pause_ms(1);
    }
    if (status_of(event) != CL_COMPLETE) {
        fail("CL_COMPLETE, got status %d", status_of(event));
    }
}

//@ open_gate
void open_gate(cl_event gate) {
    if (status_of(gate) > CL_COMPLETE) {
        clSetUserEventStatus(gate, CL_COMPLETE);
    }
}

//@ open_soon
void* open_after_a_pause(void* gate) {
    pause_ms(100);
    clSetUserEventStatus(gate, CL_COMPLETE);
    clReleaseEvent(gate);
    return NULL;
}

void open_soon(cl_event gate) {
    pthread_t thread;
    clRetainEvent(gate);
    pthread_create(&thread, NULL, open_after_a_pause, gate);
    pthread_detach(thread);
}

//@ do_nothing
void CL_CALLBACK do_nothing(void* arguments) { (void)arguments; }

//@ Counter
enum Action { JUST_COUNT, READ_STATUS, RELEASE_EVENT, SET_USER_EVENT };

struct Counter {
    enum Action action;
    cl_event event, target;
    _Atomic cl_event event_given;
    _Atomic int calls, status_given, status_read;
};

void CL_CALLBACK count_call(cl_event event, cl_int given, void* data) {
    struct Counter* counter = data;
    counter->event_given = event;
    counter->status_given = given;
    if (counter->action == READ_STATUS) {
        counter->status_read = status_of(counter->event);
    } else if (counter->action == RELEASE_EVENT && counter->calls == 0) {
        check(clReleaseEvent(counter->event));
    } else if (counter->action == SET_USER_EVENT && counter->calls == 0) {
        check(clSetUserEventStatus(counter->target, CL_COMPLETE));
    }
    ++counter->calls;
}

void* watching(struct Counter* counter, cl_event event, enum Action action, cl_event target) {
    counter->event = event;
    counter->action = action;
    counter->target = target;
    return counter;
}

void expect_calls(const struct Counter* counter, int times) {
    if (counter->calls != times) {
        fail("%d calls of the callback, got %d", times, counter->calls);
    }
}

// Any negative status stands for all.
void expect_called(const struct Counter* counter, cl_int given) {
    for (int waited = 0; waited < patience_ms && counter->calls == 0; ++waited, ++steps) {
        pause_ms(1);
    }
    expect_calls(counter, 1);
    if (given < 0 ? counter->status_given >= 0 : counter->status_given != given) {
        fail("the callback to be given status %d, got %d", given, counter->status_given);
    }
    if (counter->event_given != counter->event) {
        fail("the callback to be given its own event, got another");
    }
}

void expect_status_read(const struct Counter* counter, cl_int at_most) {
    if (counter->status_read > at_most) {
        fail("status %d or a later one inside the callback, got %d", at_most, counter->status_read);
    }
}

//@ memory_grows
#include <malloc.h>

// Asks for more cycles while the heap or the resident size has grown in every round. A pool stops; a leak does not.
int memory_grows(long cycle, long round_length) {
    static double last[2];
    static int growing[2];
    if (cycle == 0 || cycle % round_length != 0) {
        return 1;
    }
    char pages[64] = "0";
    FILE* statm = fopen("/proc/self/statm", "r");
    if (statm != NULL && fscanf(statm, "%*s %63s", pages) >= 0) {
        (void)fclose(statm);
    }
    const struct mallinfo2 heap = mallinfo2();
    const double now[2] = {(double)(heap.uordblks + heap.hblkhd), strtod(pages, NULL) * 4096};
    for (int kind = 0; kind < 2; ++kind) {
        growing[kind] =
            cycle == round_length || (growing[kind] && now[kind] - last[kind] >= 24.0 * (double)round_length);
        last[kind] = now[kind];
    }
    if ((growing[0] || growing[1]) && cycle > 24 * round_length) {
        fail("memory use to level off, got growth in each of 24 rounds of %ld cycles", round_length);
    }
    // Before the last round, a thread that frees objects gets time to catch up.
    pause_ms(cycle == 24 * round_length ? 750 : 0);
    return growing[0] || growing[1];
}
