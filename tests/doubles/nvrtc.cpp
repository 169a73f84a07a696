// The double of NVRTC, which hands its source to the double of nvcc. NVCC is that program's path.
#include <stdlib.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

namespace {

enum Status { kSuccess = 0, kInvalidOption = 5, kCompilationFailed = 6 };

struct Program {
  std::string source, log, image;
};

std::string contents(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

template <typename Value>
Status give(Value* target, Value value) {
  *target = value;
  return kSuccess;
}

Status give(char* target, const std::string& bytes) {
  bytes.copy(target, bytes.size());
  return kSuccess;
}

}  // namespace

extern "C" {

const char* nvrtcGetErrorString(Status) { return "error of the double"; }
Status nvrtcVersion(int* major, int* minor) { return give(major, 13), give(minor, 0); }
Status nvrtcGetNumSupportedArchs(int* count) { return give(count, 1); }
Status nvrtcGetSupportedArchs(int* capabilities) { return give(capabilities, 90); }

Status nvrtcCreateProgram(Program** program, const char* source, const char*, int, void*, void*) {
  return give(program, new Program{source, "", ""});
}

Status nvrtcDestroyProgram(Program** program) {
  delete *program;
  return give<Program*>(program, nullptr);
}

Status nvrtcCompileProgram(Program* program, int count, const char* const* options) {
  if (count != 1 || options[0] != std::string("--gpu-architecture=sm_90")) return kInvalidOption;
  std::string folder = P_tmpdir "/nvrtc-double-XXXXXX";
  if (!mkdtemp(folder.data())) return kCompilationFailed;
  std::ofstream(folder + "/kernel.cu") << program->source;
  const int status = system(("cd " + folder + " && '" NVCC "' kernel.cu 2>log").c_str());
  program->log = contents(folder + "/log") + '\0';
  program->image = contents(folder + "/kernel.cubin");
  std::filesystem::remove_all(folder);
  return status ? kCompilationFailed : kSuccess;
}

Status nvrtcGetProgramLogSize(Program* program, size_t* n) { return give(n, program->log.size()); }
Status nvrtcGetProgramLog(Program* program, char* log) { return give(log, program->log); }
Status nvrtcGetCUBINSize(Program* program, size_t* n) { return give(n, program->image.size()); }
Status nvrtcGetCUBIN(Program* program, char* image) { return give(image, program->image); }

}  // extern "C"
