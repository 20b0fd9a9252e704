// Runs a script that marks itself in SpiderMonkey, and offers the engine's profiling frame iterator as
// a guest unwinder. The script comes on standard input. It defines `M` and `run`, and may define
// `scripts` and `regions`.
#include <js/Array.h>
#include <js/CallAndConstruct.h>
#include <js/CharacterEncoding.h>
#include <js/CompilationAndEvaluation.h>
#include <js/Conversions.h>
#include <js/Exception.h>
#include <js/Initialization.h>
#include <js/ProfilingFrameIterator.h>
#include <js/ProfilingStack.h>
#include <js/SourceText.h>
#include <js/experimental/TypedData.h>
#include <jsapi.h>
#include <jsfriendapi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include "stepwind.h"

STEPWIND_DEFINE_MARKS

using Iterator = JS::ProfilingFrameIterator;

static JSContext* cx;
static ProfilingStack labels;
static std::string script;
// Whether a JIT frame of the host's own lies under all that the script does.
static bool hasRootFrame;

// The walk.

namespace {

struct Answer {
  stepwind_script_frame* frames;
  int capacity;
  int count = 0;

  // A label is "name (file:line:column)". One with no name has only the file.
  void add(const char* label, const char* tier, uint32_t flags) {
    const char* end = label;
    while (end && *end && !(end[0] == ' ' && end[1] == '(')) end++;
    if (count < capacity) frames[count++] = {label, tier, uint32_t(end - label), flags};
  }
};

// The frames of the C++ interpreter, which are on the label stack, from the innermost.
class Interpreted {
  uint32_t left = std::min(labels.stackSize(), labels.stackCapacity());

 public:
  // As in Gecko's merge, such a frame has the stack address of the label or marker before it.
  void addYoungerThan(const void* address, Answer& answer) {
    js::ProfilingStackFrame* entries = labels.frames;
    for (; left; left--) {
      const js::ProfilingStackFrame& entry = entries[left - 1];
      // js::RunScript pushes an entry with no text, even for a script that it hands to the JIT.
      if (!entry.isJsFrame() || entry.isOSRFrame() || !entry.dynamicString()) continue;
      uint32_t marker = left - 1;
      while (marker && entries[marker].isJsFrame()) marker--;
      if (!entries[marker].isJsFrame() && entries[marker].stackAddress() >= address) return;
      answer.add(entry.dynamicString(), "interpreter", answer.count ? 0 : STEPWIND_HOLDS_PC);
    }
  }
};

const char* tierOf(Iterator::FrameKind kind) {
  switch (kind) {
    case Iterator::Frame_BaselineInterpreter: return "baseline-interpreter";
    case Iterator::Frame_Baseline: return "baseline";
    case Iterator::Frame_Ion: return "ion";
    default: return "wasm";
  }
}

Iterator::RegisterState registersOf(const ucontext_t* context) {
  Iterator::RegisterState state;
  const mcontext_t& machine = context->uc_mcontext;
  state.pc = stepwind_pc(context);
#ifdef __x86_64__
  state.sp = (void*)machine.gregs[REG_RSP], state.fp = (void*)machine.gregs[REG_RBP];
#else
  state.sp = (void*)machine.sp, state.fp = (void*)machine.regs[29], state.lr = (void*)machine.regs[30];
#endif
  return state;
}

}  // namespace

STEPWIND_SCRIPT_UNWINDER(spidermonkey_walk) {
  constexpr uint32_t mostInlined = 32;
  Answer answer{frames, capacity};
  Interpreted interpreted;
  Iterator::RegisterState state = registersOf(interrupted);
  // No call says whether the iterator has accepted the pc or has guessed, but it keeps one that it has.
  void* words[sizeof(Iterator) / sizeof(void*)] = {};
  Iterator& it = *new (words) Iterator(cx, state);
  bool holdsPc = std::find(std::begin(words), std::end(words), state.pc) != std::end(words);
  // Nor does any say that sampling is suppressed. Only then does the iterator lose even that frame.
  if (it.done() && hasRootFrame) return -1;

  for (; !it.done() && answer.count < capacity; ++it, holdsPc = false) {
    interpreted.addYoungerThan(it.stackAddress(), answer);
    Iterator::Frame found[mostInlined];
    for (uint32_t at = 0, count = it.extractStack(found, 0, mostInlined); at < count; at++) {
      bool isRunning = !answer.count && (holdsPc || it.isWasm());
      uint32_t flags = (isRunning ? STEPWIND_HOLDS_PC : 0) | (at + 1 < count ? STEPWIND_INLINED : 0);
      answer.add(found[at].label, tierOf(found[at].kind), flags);
    }
  }
  interpreted.addYoungerThan((void*)UINTPTR_MAX, answer);
  return answer.count;
}

// What scripts use of the stock shell.

static bool text(JS::HandleValue value, std::string& result) {
  JS::RootedString string(cx, JS::ToString(cx, value));
  JS::UniqueChars bytes = string ? JS_EncodeStringToUTF8(cx, string) : nullptr;
  if (bytes) result = bytes.get();
  return bool(bytes);
}

static bool print(JSContext*, unsigned count, JS::Value* values) {
  JS::CallArgs args = JS::CallArgsFromVp(count, values);
  std::string word;
  for (unsigned at = 0; at < count; at++) {
    if (!text(args[at], word)) return false;
    printf("%s%s", at ? " " : "", word.c_str());
  }
  puts("");
  args.rval().setUndefined();
  return true;
}

static bool setJitCompilerOption(JSContext*, unsigned count, JS::Value* values) {
  JS::CallArgs args = JS::CallArgsFromVp(count, values);
  JSLinearString* name = args.get(0).isString() ? JS_EnsureLinearString(cx, args[0].toString()) : nullptr;
  int32_t value;
  if (!JS::ToInt32(cx, args.get(1), &value)) return false;
  args.rval().setUndefined();
#define TRY(key, spelling)                                             \
  if (name && JS_LinearStringEqualsLiteral(name, spelling)) {          \
    JS_SetGlobalJitCompilerOption(cx, JSJITCOMPILER_##key, value);     \
    return true;                                                       \
  }
  JIT_COMPILER_OPTIONS(TRY)
  JS_ReportErrorASCII(cx, "setJitCompilerOption: there is no such option");
  return false;
}

// The profiler is on from the start.
static bool enableGeckoProfiling(JSContext*, unsigned count, JS::Value* values) {
  JS::CallArgsFromVp(count, values).rval().setUndefined();
  return true;
}

static const JSFunctionSpec shellFunctions[] = {
    JS_FN("print", print, 0, 0), JS_FN("setJitCompilerOption", setJitCompilerOption, 2, 0),
    JS_FN("enableGeckoProfiling", enableGeckoProfiling, 0, 0), JS_FS_END};

// The run.

[[noreturn]] static void finish(const char* failure) {
  JS::ExceptionStack exception(cx);
  JS::ErrorReportBuilder report(cx);
  if (cx && JS_IsExceptionPending(cx) && JS::StealPendingExceptionStack(cx, &exception) &&
      report.init(cx, exception, JS::ErrorReportBuilder::WithSideEffects)) {
    printf("line %u: %s\n", report.report()->lineno, report.toStringResult().c_str());
  } else if (failure) {
    puts(failure);
  }
  fflush(stdout);
  _exit(failure ? 1 : 0);
}

static void require(bool condition, const char* failure) {
  if (!condition) finish(failure);
}

static void evaluate(const std::string& code, JS::MutableHandleValue result) {
  JS::SourceText<mozilla::Utf8Unit> source;
  JS::CompileOptions options(cx);
  options.setFileAndLine("script.js", 1);
  require(source.init(cx, code.data(), code.size(), JS::SourceOwnership::Borrowed) &&
              JS::Evaluate(cx, options, source, result),
          "the script has stopped");
}

// The value of a global, however it was declared.
static void global(const std::string& name, JS::MutableHandleValue result) {
  evaluate("typeof " + name + " === 'undefined' ? undefined : " + name, result);
}

// A global array as a list of C strings, or null if there is no such global.
static const char* const* names(const char* name) {
  JS::RootedValue value(cx);
  global(name, &value);
  if (value.isUndefined()) return nullptr;
  JS::RootedObject array(cx, value.isObject() ? &value.toObject() : nullptr);
  uint32_t length = 0;
  require(array && JS::GetArrayLength(cx, array, &length), "`scripts` and `regions` must be arrays");
  auto list = new std::vector<const char*>;
  std::string word;
  for (uint32_t at = 0; at < length; at++) {
    require(JS_GetElement(cx, array, at, &value) && text(value, word), "a name cannot be read");
    list->push_back(strdup(word.c_str()));
  }
  list->push_back(nullptr);
  return list->data();
}

static volatile int32_t* markedWord() {
  JS::RootedValue value(cx);
  global("M", &value);
  JS::RootedObject array(cx, value.isObject() ? js::UnwrapInt32Array(&value.toObject()) : nullptr);
  require(array, "the script has no Int32Array called `M`, for its marks");
  // A small array lies inside its object, which the collector moves.
  bool isShared;
  JS::AutoCheckCannotGC still;
  require(JS_GetTypedArrayLength(array) >= 1024, "`M` needs 1024 elements or more, to stay in one place");
  return JS_GetInt32ArrayData(array, &isShared, still);
}

// Called from the root frame. It never returns.
static bool runScript(JSContext*, unsigned, JS::Value*) {
  hasRootFrame = !Iterator(cx, Iterator::RegisterState()).done();
  JS_SetGlobalJitCompilerOption(cx, JSJITCOMPILER_BASELINE_INTERPRETER_WARMUP_TRIGGER, uint32_t(-1));
  JS::RootedValue result(cx), run(cx);
  evaluate(script, &result);
  global("run", &run);
  require(run.isObject() && JS::IsCallable(&run.toObject()), "the script has no function called `run`");
  const char *const *scripts = names("scripts"), *const *regions = names("regions");
  volatile int32_t* word = markedWord();
  *word = 0;
  stepwind_marks(word, scripts, regions);
  require(JS::Call(cx, JS::UndefinedHandleValue, run, JS::HandleValueArray::empty(), &result), "`run` has stopped");
  stepwind_marks(nullptr, nullptr, nullptr);
  finish(nullptr);
}

int main() {
  char buffer[4096];
  for (size_t size; (size = fread(buffer, 1, sizeof buffer, stdin));) script.append(buffer, size);

  if (!JS_Init() || !(cx = JS_NewContext(JS::DefaultHeapMaxBytes))) return puts("the engine does not start"), 1;
  JS_SetGlobalJitCompilerOption(cx, JSJITCOMPILER_OFFTHREAD_COMPILATION_ENABLE, 0);
  require(JS::InitSelfHostedCode(cx), "the engine does not start");
  js::SetContextProfilingStack(cx, &labels);
  js::EnableContextProfilingStack(cx, true);
  static JSClass globalClass = {"global", JSCLASS_GLOBAL_FLAGS, &JS::DefaultGlobalClassOps};
  JS::RootedObject object(cx, JS_NewGlobalObject(cx, &globalClass, nullptr, JS::FireOnNewGlobalHook, JS::RealmOptions()));
  require(object, "the engine does not start");
  JSAutoRealm realm(cx, object);
  require(JS_DefineFunctions(cx, object, shellFunctions) && JS_DefineFunction(cx, object, "stepwind", runScript, 0, 0),
          "the engine does not start");

  JS::RootedValue result(cx);
  JS_SetGlobalJitCompilerOption(cx, JSJITCOMPILER_BASELINE_INTERPRETER_WARMUP_TRIGGER, 0);
  evaluate("(function () { stepwind(); })()", &result);
}
