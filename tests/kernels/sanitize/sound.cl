// Kernels with no fault, many of which look like one. `in` has 128 elements and `out` 256.
#define KERNEL(name) kernel void name(global int *out, global int *in)
#define ME ((int)get_global_id(0))
#define MINE ((int)get_local_id(0))

typedef struct { global int *data; int length; } view;
typedef struct { char tag; int value; } padded;
typedef struct __attribute__((packed)) { char tag; int value; short more[2]; } tight;
enum { count = 4 };
constant int table[count] = {1, 2, 3, 4};
constant int twice = 2 * count;

int element(global const int *from, int index);
int element(global const int *from, int index) { return from[index]; }
static global int *moved(global int *from, int by) { return by < 0 ? 0 : from + by; }
static inline void add_to(int *sum, constant int *terms) { *sum += terms[count - 1]; }
int __attribute__((overloadable)) doubled(int value) { return 2 * value; }
float __attribute__((overloadable)) doubled(float value) { return 2 * value; }
int sum_of_group(local int *tile, int value) {
  tile[MINE] = value;
  for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (MINE < step) tile[MINE] += tile[MINE + step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return tile[0];
}

KERNEL(pointers) {
  global int *from_one = in - 1, *end = in + 128, *at;
  view whole = {in - 1, 128};
  int sum = from_one[ME + 1] + end[-1] + whole.data[ME + 1] + element(in, ME) + *moved(in, ME) + ME[in];
  for (at = in; at != end; at += 32) sum += *at;
  at = ME % 2 ? out + 128 + ME : in + ME;
  sum += *at++ + *(global int *)((size_t)in + 4 * ME);
  add_to(&sum, table);
  out[ME] = sum + "text"[ME % 4] + doubled(sum) + (int)doubled(1.5f);
}
KERNEL(constants) {
  const int length = twice + 1;
  int values[9] = {[2] = in[ME] + 1, [8] = length - 1}, rows[2][2] = {{1, 2}, {3, ME}};
  switch (in[ME] % 4) {
  case count - 3: values[0] = rows[ME % 2][1]; break;
  default: values[ME % length]++;
  }
#pragma unroll
  for (int index = 0; index < 9; ++index) out[ME] += values[index] * table[index % count];
}
KERNEL(vectors) {
  global int2 *pairs = (global int2 *)out;
  int4 four = vload4(ME / 4, in);
  four.lo += four.hi;
  pairs[ME].x = four.s1;
  (pairs + ME)->y = as_int(as_float(four.x)) + vload3(ME / 4, in).z;
  pairs[ME].yx += (int2)(1, 2);
}
KERNEL(neighbouring_bytes) {
  global uchar *bytes = (global uchar *)out;
  bytes[ME] = in[ME];
  bytes[ME] += 1;
  ((global short *)out)[128 + ME] = bytes[ME];
}
KERNEL(records) {
  local padded tile[64];
  tile[MINE].tag = 1;
  tile[MINE].value = in[ME];
  barrier(CLK_LOCAL_MEM_FENCE);
  padded copy = tile[63 - MINE];
  global tight *packed = (global tight *)in + ME % 32;
  out[ME] = copy.value ^ packed->value ^ packed->more[ME % 2];
}
KERNEL(reduction) {
  local int tile[64];
  out[ME] = sum_of_group(tile, in[ME]);
}
KERNEL(histogram) {
  local int bins[8];
  if (MINE < 8) bins[MINE] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&bins[in[ME] % 8]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (MINE < 8) atomic_add(out + MINE, bins[MINE]);
}
KERNEL(global_fence) {
  out[ME] = in[ME];
  barrier(CLK_GLOBAL_MEM_FENCE);
  int other = out[ME ^ 33];
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[ME] = other;
}
KERNEL(reads_what_all_read) { out[ME] = out[255] + out[128 + MINE] + 1; }
KERNEL(group_copy) {
  local int tile[64];
  event_t copied = async_work_group_copy(tile, in + 64 * get_group_id(0), 64, 0);
  wait_group_events(1, &copied);
  out[ME] = tile[63 - MINE];
}
KERNEL(meets_again) {
  if (MINE < 5) {
    if (in[0] < 0) barrier(CLK_LOCAL_MEM_FENCE);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[ME] = 1;
}
KERNEL(whole_group_returns) {
  if (in[get_group_id(0)] == 1) return;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (MINE > 9) return;
  out[ME] = 1;
}
KERNEL(jumps) {
  int at = ME, rounds = 0;
again:
  do at = (at + in[at]) % 128; while (at % 3);
  for (;;) if (++rounds % 2) break;
  if (rounds < 5) goto again;
  out[ME] = at + rounds--;
}
KERNEL(arithmetic) {
  uint hash = in[ME] * 2654435761u;
  short narrow = 32767;
  narrow += 1;
  out[ME] = (int)(hash >> 8) + narrow - (INT_MAX - in[ME]) / 2 * -1;
}
KERNEL(infinities) {
  float best = INFINITY, unused = 1.0f / (in[ME] - 1), whole, part = fract(in[ME] * 0.25f, &whole);
  best = best * 2 + 1;
  out[128 + ME] = isinf(unused);
  ((global float *)out)[ME] = in[ME] > 1 ? fmin(best, unused > 0 ? whole : 0) + part : 0.5f;
}
