/* Stands in for the HIP runtime. Device memory is host memory, and the test runs each launch itself. */
#include <stdlib.h>
#include <string.h>

int live_objects;
const char *failing = "";
int (*on_launch)(const void *image, const char *name, const unsigned *sizes, void **arguments);

static const void *loaded;
static char chosen[256];

#define MAY_FAIL if (!strcmp(failing, __func__)) return 719

const char *hipGetErrorString(int error) { return "stand-in failure"; }
int hipGetDeviceCount(int *count) { MAY_FAIL; *count = 1; return 0; }
int hipSetDevice(int device) { return 0; }
int hipGetDeviceProperties(char *properties, int device) {
  strcpy(properties, "Stand-in");
  strcpy(properties + 400, "gfx942:sramecc+:xnack-");
  return 0;
}
int hipModuleLoadData(const void **module, const void *image) { MAY_FAIL; live_objects++; *module = loaded = image; return 0; }
int hipModuleUnload(void *module) { live_objects--; return 0; }
int hipModuleGetFunction(char **function, void *module, const char *name) {
  MAY_FAIL;
  *function = strncpy(chosen, name, sizeof chosen - 1);
  return 0;
}
int hipMalloc(void **address, size_t size) { MAY_FAIL; live_objects++; *address = malloc(size); return 0; }
int hipFree(void *address) { live_objects--; free(address); return 0; }
int hipMemcpyHtoD(void *device, void *host, size_t size) { MAY_FAIL; memcpy(device, host, size); return 0; }
int hipMemcpyDtoH(void *host, void *device, size_t size) { MAY_FAIL; memcpy(host, device, size); return 0; }
int hipModuleLaunchKernel(char *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                          unsigned lds, void *stream, void **arguments, void **extra) {
  MAY_FAIL;
  unsigned sizes[] = {gx, gy, gz, bx, by, bz, lds};
  return on_launch(loaded, function, sizes, arguments);
}
int hipDeviceSynchronize(void) { MAY_FAIL; return 0; }
