AC_INIT([proctor], [0.5.0])
AC_CONFIG_SRCDIR([src/cli/programs/proctor.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST

AS_CASE([$host_os], [linux*], [],
  [AC_MSG_ERROR([proctor requires Linux, whose kernel is what confines a run.
On $host_os, build and use it inside a Linux container or virtual machine, for example:
  docker run --rm -it -v "\$PWD:/proctor" -w /proctor debian scripts/demo])])
AS_CASE([$host_cpu], [x86_64|aarch64], [],
  [AC_MSG_ERROR([proctor's system call table covers x86-64 and arm64, not $host_cpu.])])

AM_INIT_AUTOMAKE([foreign subdir-objects serial-tests -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS

AC_ARG_ENABLE([fuzzers], [AS_HELP_STRING([--enable-fuzzers], [build with Clang 22, for libFuzzer])])
AS_IF([test "$enable_fuzzers" = yes],
  [required_compiler="Clang 22"; compiler_condition="__clang_major__ >= 22"],
  [required_compiler="GCC 16"; compiler_condition="__GNUC__ >= 16 && !defined __clang__"])
AC_MSG_CHECKING([whether $CC is $required_compiler or later])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if !($compiler_condition)
#error unsupported compiler
#endif
]])], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])
  AC_MSG_ERROR([proctor is written in C23 and requires $required_compiler or later, but CC=$CC is
  $($CC --version | head -n 1)
Install $required_compiler, then put it first on PATH or pass it as CC=PATH.])])

AC_SUBST([ARFLAGS], [cr])
AM_PROG_AR
AC_PROG_RANLIB

PKG_CHECK_MODULES([SECCOMP], [libseccomp >= 2.5])
PKG_CHECK_MODULES([HOST], [glib-2.0 >= 2.74 jansson yaml-0.1 libevent_core zlib])
PKG_CHECK_MODULES([GRADING], [libzip])
AC_CHECK_LIB([csv], [csv_parse], [GRADING_LIBS="$GRADING_LIBS -lcsv -lm"], [AC_MSG_ERROR([libcsv is missing])])
PKG_CHECK_MODULES([SERVICE], [libmicrohttpd >= 0.9.74 sqlite3 hiredis libcurl])
PKG_CHECK_MODULES([REPL], [libedit])
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

dnl The default is pkg-config's Python, because the python3 on PATH may not be the build whose
dnl headers are installed.
AC_ARG_WITH([python],
  [AS_HELP_STRING([--with-python=PATH|NAME],
    [the interpreter to embed, or its pkg-config name @<:@python3-embed@:>@])],
  [], [with_python=python3-embed])
AS_IF([test -f "$with_python" && test -x "$with_python"],
  [PYTHON=$(realpath "$with_python")],
  [PYTHON="$($PKG_CONFIG --variable=exec_prefix $with_python)/bin/python$($PKG_CONFIG --modversion $with_python)"])
query_python() { "$PYTHON" -I -c "import site, sys, sysconfig as s; v = s.get_config_var; print($1)"; }
AS_IF([test "$(query_python 'sys.version_info >= (3, 11) and not v("Py_GIL_DISABLED")')" != True],
  [AC_MSG_ERROR([$with_python is not CPython 3.11 or later with a global interpreter lock])])
python_include=$(query_python 's.get_path("include")')
python_libdir=$(query_python 'v("LIBDIR")')
python_stdlib=$(query_python 's.get_path("stdlib") + ":" + s.get_path("platstdlib")')
python_tzpath=$(query_python 'v("TZPATH")')
python_site=$(query_python '":".join(site.getsitepackages())')
python_prefix=$(query_python 'sys.base_prefix')
python_version=$(query_python 'sys.version.split(" ", 1).pop(0)')
python_release=$(query_python 'v("VERSION")')
AS_IF([test ! -f "$python_include/Python.h"], [AC_MSG_ERROR([$PYTHON has no Python.h; install python3-dev])])
AC_SUBST([PYTHON])
AC_SUBST([PYTHON_CFLAGS], ["-I$python_include"])
AC_DEFINE_UNQUOTED([PYTHON_EXECUTABLE], ["$PYTHON"], [The path of the embedded Python's program.])
AC_DEFINE_UNQUOTED([PYTHON_VERSION], ["$python_version"], [Python's full version, such as 3.11.2.])
AC_DEFINE_UNQUOTED([PYTHON_RELEASE], ["$python_release"], [Python's major and minor version, such as 3.11.])
AC_DEFINE_UNQUOTED([PYTHON_PREFIX], ["$python_prefix"], [Python's installation prefix.])
AC_DEFINE_UNQUOTED([PYTHON_DIRECTORIES], ["$python_libdir:$python_stdlib:$python_tzpath"],
  [The colon-separated directories of Python's libraries and time zones.])
AC_DEFINE_UNQUOTED([PYTHON_SITE], ["$python_site"], [Python's colon-separated site directories.])
AC_DEFINE_UNQUOTED([MULTIARCH], ["$host_cpu-linux-gnu"], [Debian's name for the library directory.])

dnl Links a Python program with the flags in $1, and succeeds if that program has the same version
dnl and built-in modules as $PYTHON and can load an extension module. The existence of a library is
dnl not enough: an archive may hold only LTO bytecode, or need objects that were not installed.
probe_libpython() {
  probe_script='import sys, _socket, _json, _random; print(sys.hexversion, sorted(sys.builtin_module_names))'
  probe_status=1
  saved_libs=$LIBS
  LIBS="$1 $LIBS"
  AC_LINK_IFELSE([AC_LANG_SOURCE([[
int Py_BytesMain(int argc, char **argv);
int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }
]])], [probe_output=$(env -i ASAN_OPTIONS=detect_leaks=0 PYTHONHOME="$python_prefix" \
      ./conftest$EXEEXT -BPS -c "$probe_script" 2>&AS_MESSAGE_LOG_FD)
    test "$probe_output" != "$("$PYTHON" -IS -c "$probe_script")" || probe_status=0])
  LIBS=$saved_libs
  return $probe_status
}

dnl Outside /usr, DT_RPATH also resolves the dependencies of extension modules, as it does in conda's
dnl own python.
python_search_flags="-L$python_libdir"
AS_IF([test "$python_prefix" != /usr],
  [python_search_flags="$python_search_flags -Wl,--disable-new-dtags,-rpath,$python_libdir"])
python_archive=$(query_python 'str(v("LIBPL")) + "/" + str(v("LIBRARY"))')
dnl MODLIBS may contain paths that are relative to CPython's build directory.
python_dependencies=$(query_python '" ".join(flag
  for name in ("LINKFORSHARED", "LIBS", "MODLIBS", "SYSLIBS") for flag in (v(name) or "").split()
  if flag.startswith(("-", "/")))')
dnl As in CPython's own link, every object is included and its symbols are exported to extension
dnl modules. Debian's optimized archive is not position-independent.
python_static_libs="-no-pie $python_search_flags -Wl,--whole-archive,$python_archive,--no-whole-archive $python_dependencies"
python_shared_libs="$python_search_flags -lpython$(query_python 'v("LDVERSION")')"

AC_MSG_CHECKING([for a usable libpython])
AS_IF([test -f "$python_archive" && probe_libpython "$python_static_libs"],
  [libpython=static PYTHON_LIBS=$python_static_libs],
  [probe_libpython "$python_shared_libs"],
  [libpython=shared PYTHON_LIBS=$python_shared_libs],
  [libpython=none PYTHON_LIBS=])
AC_MSG_RESULT([$libpython])
AC_SUBST([PYTHON_LIBS])
AM_CONDITIONAL([HAVE_LIBPYTHON], [test $libpython != none])

AC_ARG_ENABLE([python-preload],
  [AS_HELP_STRING([--enable-python-preload],
    [load the zygote into Python's own program instead of linking libpython
     @<:@only if there is no usable libpython@:>@])])
AC_MSG_CHECKING([how to embed Python])
AS_CASE([$enable_python_preload,$libpython],
  [yes,*|,none], [PYTHON_EMBEDDING=preload],
  [*,none], [AC_MSG_ERROR([$PYTHON has no usable libpython; see config.log, or pass --enable-python-preload])],
  [PYTHON_EMBEDDING=$libpython])
AC_MSG_RESULT([$PYTHON_EMBEDDING])
AC_SUBST([PYTHON_EMBEDDING])
AS_IF([test $PYTHON_EMBEDDING = preload],
  [python_preload=1 zygote_file_name=proctor-zygote.so],
  [python_preload=0 zygote_file_name=proctor-zygote])
AM_CONDITIONAL([PYTHON_PRELOAD], [test $python_preload = 1])
AC_DEFINE_UNQUOTED([PYTHON_PRELOAD], [$python_preload],
  [1 if the zygote is a library that is loaded into Python's program, or 0 if it is an executable.])
AC_DEFINE_UNQUOTED([ZYGOTE_FILE_NAME], ["$zygote_file_name"], [The file name of the zygote.])

dnl The installed interpreter's code is in the libpython that $PYTHON maps, or else in $PYTHON.
AS_IF([test $PYTHON_EMBEDDING = static],
  [PYTHON_STATIC_BINARY=$(query_python 'open("/proc/self/maps").read()' |
     sed -n 's|^@<:@^/@:>@*\(/.*/libpython3\.@<:@0-9@:>@.*\)|\1|p' | head -n 1)
   : "${PYTHON_STATIC_BINARY:=$PYTHON}"
   AC_DEFINE_UNQUOTED([PYTHON_STATIC_BINARY], ["$PYTHON_STATIC_BINARY"],
     [With a static libpython, the installed file that contains the same interpreter.])])
AC_SUBST([PYTHON_STATIC_BINARY])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_LINKS([policy/open.yaml:policy/open.yaml policy/standard.yaml:policy/standard.yaml
                 policy/strict.yaml:policy/strict.yaml policy/science.yaml:policy/science.yaml
                 policy/workbench.yaml:policy/workbench.yaml])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
