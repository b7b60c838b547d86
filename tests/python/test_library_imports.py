"""The library puts off some imports and some work, and programs must not be able to tell, except from sys.modules."""

import dis
import enum
import inspect
import os
import subprocess
import sys
import textwrap
import traceback
import unittest


def output_of(source, **variables):
    command = [sys.executable, "-B", "-c", textwrap.dedent(source)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    return done.stdout + done.stderr


class DeferredImports(unittest.TestCase):
    def test_common_modules_leave_rare_ones_alone(self):
        source = """
            import sys, asyncio, dataclasses, logging
            print({'ssl', '_colorize', 'ast', 'dis', 'locale', 'asyncio.graph'} & sys.modules.keys())
        """
        self.assertEqual(output_of(source), "set()\n")

    def test_parsing_arguments_needs_no_terminal(self):
        source = """
            import argparse, sys
            parser = argparse.ArgumentParser('tool')
            parser.add_argument('--size', help='by default, %(default)s')
            parser.parse_args([])
            print({'shutil', '_colorize', 'locale'} & sys.modules.keys())
            parser.print_usage()
        """
        self.assertEqual(output_of(source, COLUMNS="20"), "set()\nusage: tool [-h]\n            [--size SIZE]\n")

    def test_asyncio_has_its_call_graphs(self):
        source = """
            import asyncio
            listed = set(dir(asyncio))
            from asyncio import *
            graph = asyncio.graph
            print(graph.FutureCallGraph is FutureCallGraph, {*graph.__all__} <= listed & {*asyncio.__all__})
        """
        self.assertEqual(output_of(source), "True True\n")

    def test_annotations_can_be_shown_as_text(self):
        source = """
            import annotationlib
            def f(x: -a + 1 < 2 * b): pass
            print(annotationlib.get_annotations(f, format=annotationlib.Format.FORWARDREF)['x'].__forward_arg__)
        """
        self.assertEqual(output_of(source), "-a + 1 < 2 * b\n")

    def test_the_end_imports_only_what_a_finaliser_uses(self):
        source = """
            import inspect, subprocess, sys
            class Late:
                def __del__(self, getblock=inspect.getblock):
                    print(getblock(['def f(): pass\\n', 'x = 1\\n']))
            late = Late()
            hook = "lambda event, details: event == 'import' and details[0] in ('dis', 'locale') and print(details)"
            sys.addaudithook(eval(hook, {}))
        """
        self.assertEqual(output_of(source), "['def f(): pass\\n']\n")

    def test_a_first_use_puts_the_real_module_in_place(self):
        source = """
            import inspect, sys
            print(inspect.getblock(['def f():\\n', '    pass\\n', 'x = 1\\n']))
            print(inspect.tokenize is sys.modules['tokenize'])
        """
        self.assertEqual(output_of(source), "['def f():\\n', '    pass\\n']\nTrue\n")

    def test_patching_through_a_stand_in_reaches_the_module(self):
        source = """
            import subprocess
            subprocess.locale.getencoding = lambda: 'latin-1'
            import locale
            print(locale.getencoding(), subprocess.locale is locale)
        """
        self.assertEqual(output_of(source), "latin-1 True\n")

    def test_a_finaliser_can_be_the_first_user(self):
        source = """
            import posixpath
            class Late:
                def __del__(self, expand=posixpath.expanduser):
                    print(expand('~'))
            late = Late()
        """
        self.assertEqual(output_of(source, HOME="/here"), "/here\n")

    def test_emptying_the_path_loses_nothing_that_was_put_off(self):
        source = """
            import inspect, sys
            sys.path.clear()
            print('é'.encode('cp850'), inspect.getblock(['x\\n']), sys.path)
        """
        self.assertEqual(output_of(source), "b'\\x82' ['x\\n'] []\n")

    def test_asyncio_refuses_a_tls_socket_where_it_wants_a_plain_one(self):
        source = """
            import asyncio
            async def main():
                import socket, ssl
                with ssl.create_default_context().wrap_socket(socket.socket(), server_hostname='localhost') as wrapped:
                    try:
                        await asyncio.get_running_loop().sock_recv(wrapped, 1)
                    except TypeError as error:
                        print(error, asyncio.sslproto.SSLAgainErrors == (ssl.SSLWantReadError, ssl.SSLSyscallError))
            asyncio.run(main())
        """
        self.assertEqual(output_of(source), "Socket cannot be of type SSLSocket True\n")

    def test_the_user_base_follows_the_environment(self):
        source = "import site; print(site.getuserbase())"
        self.assertEqual(output_of(source, HOME="/home/é/"), "/home/é/.local\n")
        self.assertEqual(output_of(source, HOME="/home/é/", PYTHONUSERBASE="/base"), "/base\n")


class DeferredWork(unittest.TestCase):
    def test_inspect_has_every_code_flag(self):
        for flag, name in dis.COMPILER_FLAG_NAMES.items():
            self.assertEqual(getattr(inspect, f"CO_{name}"), flag)

    def test_textwrap_has_patterns_as_class_attributes(self):
        self.assertEqual(textwrap.TextWrapper.wordsep_simple_re.split("a b"), ["a", " ", "b"])
        self.assertEqual(textwrap.wrap("well-known. Words", 11, fix_sentence_endings=True), ["well-known.", "Words"])

    def test_the_library_s_patterns_are_whole_whatever_is_asked_first(self):
        for question in "p.flags", "p.groups", "dict(p.groupindex)", "repr(p)", "hash(p) == hash(q)", "p == q":
            source = f"""
                import re, configparser
                p = configparser.RawConfigParser.SECTCRE
                q = re._compiler.compile(p.pattern, re.VERBOSE)
                print(type(p) is re.Pattern, [{question} for p in (p, q)].count([{question} for p in (q,)][0]))
            """
            self.assertEqual(output_of(source), "True 2\n")

    def test_a_program_s_own_pattern_is_checked_at_once(self):
        self.assertIn("PatternError", output_of("import re; re.compile('(')"))

    def test_tracebacks_are_coloured_only_on_request(self):
        summary = traceback.TracebackException.from_exception(ValueError("wrong"))
        self.assertEqual(list(summary.format()), ["ValueError: wrong\n"])
        self.assertIn("\x1b[", "".join(summary.format(colorize=True)))

    def test_simple_enums_tell_members_from_the_rest(self):
        @enum._simple_enum(enum.IntEnum)
        class Level:
            LOW = 1
            __private = 2

            def describe(self):
                return self.name

        self.assertEqual([member.describe() for member in Level], ["LOW"])
