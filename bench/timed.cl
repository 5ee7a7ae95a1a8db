// Three kinds of kernel, for groups of 256 over rows of 1,024.

kernel void stream(global float *out, global const float *in, int n) {
  int i = get_global_id(0);
  out[i] = 0.5f * in[i] + 0.75f;
}

kernel void stencil(global float *out, global const float *in, int n) {
  int i = get_global_id(0), x = i % 1024, y = i / 1024;
  float sum = 0;
  for (int down = -2; down <= 2; down++)
    for (int across = -2; across <= 2; across++)
      sum += in[clamp(y + down, 0, n / 1024 - 1) * 1024 + clamp(x + across, 0, 1023)];
  out[i] = sum / 25;
}

kernel void tiles(global float *out, global const float *in, int n) {
  local float tile[256];
  int i = get_global_id(0), mine = get_local_id(0);
  tile[mine] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = 128; step > 0; step /= 2) {
    if (mine < step) tile[mine] += tile[mine + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[i] = 0.5f * (in[i] + tile[0] / 256);
}
