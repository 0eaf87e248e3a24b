version: 1
description: Courses, contests and benchmarks. Computation modules, and files in the working directory.
extends: open
limits: {time: 3s, memory: 256M}

builtins:
  deny: [breakpoint]

imports:
  deny: "*"
  allow: [__future__, abc, annotationlib, argparse, array, ast, asyncio, atexit, base64, binascii, bisect, bz2,
          calendar, cmath, codecs, collections, colorsys, compression,
          concurrent.futures, configparser,
          contextlib, contextvars, copy, copyreg, csv, dataclasses, datetime, decimal, difflib,
          doctest, enum, errno, fileinput, fnmatch, fractions, functools, getopt, glob, graphlib,
          gzip, hashlib, heapq, hmac, html, io, ipaddress, itertools, json, keyword, locale, logging,
          lzma, math, numbers, operator, pathlib, pickle, pprint, queue, random, re, reprlib,
          resource, sched, secrets, shlex, shutil, signal, sqlite3, stat, statistics, string, struct,
          tempfile, textwrap, threading, time, timeit, tomllib, traceback, types, typing,
          unicodedata, unittest, urllib.parse, uuid, warnings, weakref, xml, zipfile, zlib, zoneinfo]

# A submission can use only the listed attributes of these modules.
views:
  sys: [__stderr__, __stdin__, __stdout__, argv, builtin_module_names, byteorder, exc_info,
        excepthook, exception, exit, flags, float_info, float_repr_style, get_int_max_str_digits,
        getdefaultencoding, getfilesystemencoding, getrecursionlimit, getrefcount, getsizeof,
        getswitchinterval, hash_info, hexversion, implementation, int_info, intern, maxsize,
        maxunicode, path, platform, set_int_max_str_digits, setrecursionlimit, setswitchinterval,
        stderr, stdin, stdout, tracebacklimit, version, version_info]
  os: [DirEntry, EX_OK, F_OK, O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY,
       PathLike, R_OK, SEEK_CUR, SEEK_END, SEEK_SET, W_OK, X_OK, _exit, access, altsep, chdir, close,
       cpu_count, curdir, devnull, environ, error, extsep, fdopen, fsdecode, fsencode, fspath, fstat,
       fsync, get_terminal_size, getcwd, getenv, getpid, isatty, linesep, listdir, lseek, lstat,
       makedirs, mkdir, name, open, pardir, path, pathsep, read, remove, removedirs, rename, replace,
       rmdir, scandir, sep, stat, stat_result, strerror, times, unlink, urandom, walk, write]
  os.path: [abspath, basename, commonpath, commonprefix, curdir, dirname, exists, expanduser,
            expandvars, extsep, getatime, getctime, getmtime, getsize, isabs, isdir, isfile, isjunction, islink,
            join, lexists, normcase, normpath, pardir, pathsep, realpath, relpath, samefile, sep,
            split, splitdrive, splitext, splitroot]
  gc: [collect, disable, enable, freeze, get_count, get_threshold, isenabled, set_threshold]

# These attributes lead from an ordinary object to the interpreter's internals.
attributes:
  deny: [__base__, __bases__, __builtins__, __closure__, __code__, __globals__, __loader__, __mro__,
         __self__, __spec__, __subclasses__, ag_frame, cr_frame, f_back, f_builtins, f_globals,
         f_locals, gi_frame, tb_frame]
