// CUDA C++ as a language of the JIT: the job that its helper, kwb-nvrtc, is given.
#include <assert.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "jit/compiler.h"
#include "jit/cuda_job.h"
#include "jit/cuda_layout.h"
#include "jit/nvrtc_report.h"

EMBED_TEXT(REFLECT_SOURCE, "jit/reflect.cuh");
static_assert(DTYPE_E5M2 == 5 && DTYPE_I64 == 8 && DTYPE_U64 == 12 && DTYPE_COUNT <= 255,
              "reflect.cuh has these numbers");

// The library's first page holds its build id; reading all 100 MB would take longer than a compile.
static const char *identify_library(Arena *arena, const char *path) {
  char start[4096] = {0};
  AUTO_CLOSE const int file = open(path, O_RDONLY | O_CLOEXEC);
  const bool readable = file >= 0 && read(file, start, sizeof start) > 0;
  const long long size = readable ? (long long)lseek(file, 0, SEEK_END) : 0;
  const Digest digest = hash_of(start, sizeof start);
  return str_format(arena, "nvrtc %lld %s", size, digest.hex);
}

static bool find_compiler(Arena *arena, const LanguageTraits *language, Compiler *compiler,
                          Error *error) {
  (void)language;
  const Toolkit toolkit = toolkit_find(arena);
  if (!toolkit.root) return toolkit_missing(error);
  const char *const argv[] = {install_path(arena, "libexec/kwb-nvrtc"), toolkit.nvrtc,
                              toolkit.include, toolkit.root, NULL};
  *compiler = (Compiler){arena_copy(arena, argv, sizeof argv),
                         identify_library(arena, toolkit.nvrtc), toolkit.include, NULL, NULL};
  return true;
}

bool constant_names_dtype(const Constant *constant, Dtype *dtype) {
  Dtype other;
  EACH (choice, constant->choices) {
    if (!dtype_find(*choice, &other)) return false;
  }
  return constant->value.kind == VALUE_STRING && dtype_find(constant->value.string, dtype);
}

static const char *literal(Arena *arena, Value value) {
  if (value.kind == VALUE_INT && value.integer == INT64_MIN) return "(-9223372036854775807LL - 1)";
  const char *text = value_text(arena, value);
  const bool looks_whole = value.kind == VALUE_FLOAT && !strpbrk(text, ".e");
  return looks_whole ? str_format(arena, "%s.0", text) : text;
}

static bool fits_int(int64_t integer) {
  return integer >= INT32_MIN && integer <= INT32_MAX;
}

static void write_list(Text *text, const Constant *constant) {
  bool narrow = true;
  for (uint32_t i = 0; i < constant->value.count; i++) narrow &= fits_int(constant->value.list[i]);
  text_printf(text, "__device__ constexpr %s %s[] = {", narrow ? "int" : "long long",
              constant->name);
  for (uint32_t i = 0; i < constant->value.count; i++)
    text_printf(text, "%" PRId64 ", ", constant->value.list[i]);
  text_append(text, constant->value.count ? "};\n" : "0};\n");
}

static void write_constant(Text *text, const Constant *constant) {
  const Value value = constant->value;
  const char *name = constant->name;
  Dtype dtype;
  if (constant_names_dtype(constant, &dtype)) {
    text_printf(text, "using %s = %s;\n", name, dtype_traits(dtype)->cuda_type);
  } else if (value.kind == VALUE_STRING) {
    const char *members =
        constant->choices.count ? str_join(text->arena, constant->choices, ", ") : value.string;
    text_printf(text, "enum class %s_t { %s };\n", name, members);
    text_printf(text, "constexpr %s_t %s = %s_t::%s;\n", name, name, name, value.string);
  } else if (value.kind == VALUE_LIST) {
    write_list(text, constant);
  } else if (value.kind == VALUE_TERM) {
    if (value.term->kind == TERM_LAYOUT) cuda_write_layout(text, name, value.term->layout);
  } else {
    const char *type = value.kind == VALUE_BOOL ? "bool" : "double";
    if (value.kind == VALUE_INT) type = fits_int(value.integer) ? "int" : "long long";
    text_printf(text, "[[maybe_unused]] constexpr %s %s = %s;\n", type, name,
                literal(text->arena, value));
  }
}

static void write_dtype_headers(Text *text, Constants constants) {
  EACH (constant, constants) {
    Dtype dtype;
    if (!constant_names_dtype(constant, &dtype) || !dtype_traits(dtype)->cuda_header) continue;
    text_printf(text, "#include <%s>\n", dtype_traits(dtype)->cuda_header);
  }
}

static const char *macro_body(Arena *arena, const Constant *define) {
  Dtype dtype;
  if (constant_names_dtype(define, &dtype)) return dtype_traits(dtype)->cuda_type;
  if (define->value.kind == VALUE_BOOL) return define->value.integer ? "1" : "0";
  const char *body = literal(arena, define->value);
  return arena_copy(arena, body, strcspn(body, "\r\n\\"));
}

// Only such macros can be meant for the headers that precede the source. The others follow those
// headers, which a short name such as T would break.
static bool configures_headers(const char *macro) {
  return macro[0] == '_' || str_starts(macro, "CUDA_") || str_starts(macro, "CCCL_") ||
         str_equal(macro, "NDEBUG");
}

static const char *main_source(Arena *arena, const Unit *unit) {
  Text text = text_open(arena);
  text_append(&text, REFLECT_SOURCE);
  write_dtype_headers(&text, unit->constants);
  write_dtype_headers(&text, unit->defines);
  text_append(&text, "namespace cfg {\n");
  EACH (constant, unit->constants) write_constant(&text, constant);
  text_append(&text, "}\n");
  EACH (define, unit->defines) {
    if (!configures_headers(define->name))
      text_printf(&text, "#define %s %s\n", define->name, macro_body(arena, define));
  }
  text_printf(&text, "#include \"%s\"\n", unit->sources.items[0].path);
  for (size_t i = 0; i < unit->kernels.count; i++) {
    text_printf(
        &text,
        "extern \"C\" { __constant__ decltype(kwb_reflect::signature_of(%s)) " SIGNATURE_SYMBOL
        "%zu = {}; }\n",
        unit->kernels.items[i], i);
  }
  return text.data;
}

static bool mentions(const Unit *unit, const char *text) {
  EACH (file, unit->sources) {
    if (strstr(file->text, text)) return true;
  }
  return false;
}

static void imply_header(const Unit *unit, const char *type, const char *header, Text *text) {
  if (header && mentions(unit, type) && !mentions(unit, header))
    text_printf(text, "#include <%s>\n", header);
}

static const char *implied_headers(Arena *arena, const Unit *unit) {
  Text text = text_open(arena);
  for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
    imply_header(unit, dtype_traits(dtype)->cuda_type, dtype_traits(dtype)->cuda_header, &text);
  imply_header(unit, "CUtensorMap", "cuda.h", &text);
  return text.data;
}

static int64_t option_value(const Unit *unit, const char *name, int64_t otherwise) {
  EACH (option, unit->options) {
    if (str_equal(option->name, name)) return option->value.integer;
  }
  return otherwise;
}

// The source's own #define of each of the plan's macros goes to a name that nothing uses.
static const char *without_own_macros(Arena *arena, const char *source, Constants defines) {
  const Strings lines = str_split(arena, source, '\n');
  EACH (line, lines) {
    const char *hash = *line + strspn(*line, " \t");
    if (*hash != '#') continue;
    const char *word = hash + 1 + strspn(hash + 1, " \t");
    if (!str_starts(word, "define")) continue;
    const char *name = word + strlen("define") + strspn(word + strlen("define"), " \t");
    EACH (define, defines) {
      if (str_starts(name, define->name) && !str_is_word_char(name[strlen(define->name)]))
        *line = str_format(arena, "#define kwb_overridden_%s", name);
    }
  }
  return str_join(arena, lines, "\n");
}

static Strings choose_flags(Arena *arena, const Unit *unit) {
  Strings flags = {0};
  LIST_PUSH(arena, flags, str_format(arena, "-arch=%s", unit->arch));
  LIST_PUSH(arena, flags, "-std=c++20");
  LIST_PUSH(arena, flags, "-lineinfo");
  if (option_value(unit, "fast_math", 0)) LIST_PUSH(arena, flags, "--use_fast_math");
  const int64_t registers = option_value(unit, "max_registers", INT64_MIN);
  if (registers != INT64_MIN)
    LIST_PUSH(arena, flags, str_format(arena, "--maxrregcount=%" PRId64, registers));
  return flags;
}

static void write_job(const Unit *unit, Packet *packet) {
  Arena *arena = json_arena(packet->head);
  CudaJob job = {.main = main_source(arena, unit),
                 .implied = implied_headers(arena, unit),
                 .kernels = unit->kernels,
                 .variables = unit->symbols,
                 .flags = choose_flags(arena, unit)};
  const bool overrides = option_value(unit, "override_macros", 0);
  EACH (file, unit->sources) {
    const char *text =
        overrides ? without_own_macros(arena, file->text, unit->defines) : file->text;
    LIST_PUSH(arena, job.files, (Draft){file->path, text});
  }
  EACH (define, unit->defines) {
    if (!configures_headers(define->name)) continue;
    LIST_PUSH(arena, job.early_macros,
              str_format(arena, "%s=%s", define->name, macro_body(arena, define)));
  }
  cuda_job_write(&job, packet);
}

const CompilerOps NVRTC_OPS = {find_compiler, write_job};
