// The kernels of examples/kernels, written by hand: the same algorithms, with no checks.

#define TILE 32
#define BINS 256
#define HALF 512  // of an FFT's row

extern "C" {

__global__ void multiply(const float *__restrict__ a, const float *__restrict__ b,
                         float *__restrict__ product, int rows, int columns, int depth) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;
  float total = 0;
  for (int k = 0; k < depth; k++) total += a[row * depth + k] * b[k * columns + column];
  product[row * columns + column] = total;
}

__global__ void multiply_in_tiles(const float *__restrict__ a, const float *__restrict__ b,
                                  float *__restrict__ product, int rows, int columns, int depth) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
  float total = 0;
  for (int first = 0; first < depth; first += TILE) {
    left[y][x] = row < rows && first + x < depth ? a[row * depth + first + x] : 0;
    right[y][x] = first + y < depth && column < columns ? b[(first + y) * columns + column] : 0;
    __syncthreads();
    for (int k = 0; k < TILE; k++) total += left[y][k] * right[k][x];
    __syncthreads();
  }
  if (row < rows && column < columns) product[row * columns + column] = total;
}

__global__ void transform(const double *__restrict__ signal, double2 *__restrict__ spectrum,
                          int length) {
  int frequency = blockIdx.x * blockDim.x + threadIdx.x;
  if (frequency >= length) return;
  double step = -2 * 3.141592653589793 * frequency / length, real = 0, imaginary = 0;
  for (int time = 0; time < length; time++) {
    real += signal[time] * cos(step * time);
    imaginary += signal[time] * sin(step * time);
  }
  spectrum[frequency] = make_double2(real, imaginary);
}

__global__ void fft(const float2 *__restrict__ signals, const float2 *__restrict__ roots,
                    float2 *__restrict__ spectra) {
  __shared__ float2 points[2 * HALF];
  unsigned me = threadIdx.x, row = blockIdx.x * 2 * HALF;
  float2 even = signals[row + me], odd = signals[row + me + HALF];
  for (int span = 1; span <= HALF; span *= 2) {
    int within = me & (span - 1), first = me / span * 2 * span + within;
    float2 root = roots[within * (HALF / span)];
    odd = make_float2(odd.x * root.x - odd.y * root.y, odd.x * root.y + odd.y * root.x);
    points[first] = make_float2(even.x + odd.x, even.y + odd.y);
    points[first + span] = make_float2(even.x - odd.x, even.y - odd.y);
    __syncthreads();
    even = points[me], odd = points[me + HALF];
    __syncthreads();
  }
  spectra[row + me] = even, spectra[row + me + HALF] = odd;
}

__global__ void sobel(const unsigned char *__restrict__ picture, unsigned char *__restrict__ edges,
                      int height, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int strength = 0;
  if (0 < x && x < width - 1 && 0 < y && y < height - 1) {
    const unsigned char *here = picture + y * width + x, *above = here - width, *below = here + width;
    int across = above[1] + 2 * here[1] + below[1] - above[-1] - 2 * here[-1] - below[-1];
    int down = below[-1] + 2 * below[0] + below[1] - above[-1] - 2 * above[0] - above[1];
    strength = min(abs(across) + abs(down), 255);
  }
  edges[y * width + x] = strength;
}

__global__ void histogram(const unsigned char *__restrict__ data, unsigned *counts, int length) {
  __shared__ unsigned ours[BINS];
  ours[threadIdx.x] = 0;
  __syncthreads();
  for (int at = blockIdx.x * BINS + threadIdx.x; at < length; at += gridDim.x * BINS)
    atomicAdd(&ours[data[at]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], ours[threadIdx.x]);
}
}
