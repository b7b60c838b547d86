/* Each way to configure Python, one initialisation after another. */
#include <Python.h>
#include <locale.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void check(PyStatus status) {
    if (PyStatus_Exception(status)) Py_ExitStatusException(status);
}

static void run_and_finalize(const char *source) {
    fflush(stdout);
    if (PyRun_SimpleString("import sys") < 0 || PyRun_SimpleString(source) < 0 || Py_FinalizeEx() < 0) exit(1);
}

static void fields(void) {
    PyPreConfig early;
    PyPreConfig_InitIsolatedConfig(&early);
    early.utf8_mode = 1;
    check(Py_PreInitialize(&early));

    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    char *arguments[] = {"host", "-O", "caf\xc3\xa9", "\xff"};
    check(PyConfig_SetBytesArgv(&config, 4, arguments));
    check(PyWideStringList_Append(&config.xoptions, L"colour=blue"));
    check(PyWideStringList_Insert(&config.xoptions, 0, L"plain"));
    check(PyConfig_SetString(&config, &config.stdio_encoding, L"ascii"));
    check(PyConfig_SetBytesString(&config, &config.stdio_errors, "backslashreplace"));
    config.site_import = config.write_bytecode = 0;
    config.int_max_str_digits = 700;
    check(Py_InitializeFromConfig(&config));
    PyConfig_Clear(&config);
    run_and_finalize("print(sys.argv, sys._xoptions, sys.get_int_max_str_digits(), 'site' in sys.modules)\n"
                     "print(sys.flags.isolated, sys.flags.utf8_mode, sys.flags.optimize, sys.dont_write_bytecode)");
}

static void command_line(void) {
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    setenv("PYTHONWARNINGS", "ignore", 1);
    setenv("PYTHONPATH", "/first:/second", 1);
    wchar_t *arguments[] = {L"host", L"-OO", L"-W", L"error", L"-c", L"import sys; print(sys.path[:3], __debug__)", L"x"};
    check(PyConfig_SetArgv(&config, 7, arguments));
    check(PyConfig_Read(&config));
    printf("%d %ls %ls", config.optimization_level, config.argv.items[0], config.argv.items[1]);
    for (int index = 0; index < config.warnoptions.length; index++) printf(" %ls", config.warnoptions.items[index]);
    printf(" %d\n", config.run_command != NULL);
    fflush(stdout);
    check(Py_InitializeFromConfig(&config));
    PyConfig_Clear(&config);
    printf("status %d\n", Py_RunMain());
    unsetenv("PYTHONWARNINGS");
    unsetenv("PYTHONPATH");
}

static void mistakes(void) {
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    setenv("PYTHONHASHSEED", "salt", 1);
    PyStatus status = PyConfig_Read(&config);
    printf("%d %d\n", PyStatus_IsError(status), strstr(status.err_msg, "PYTHONHASHSEED must be") != NULL);
    unsetenv("PYTHONHASHSEED");
    PyConfig_Clear(&config);
}

static void by_name(void) {
    PyInitConfig *config = PyInitConfig_Create();
    const char *message;
    char *text, *arguments[] = {"one", "two"};
    printf("%d %d", PyInitConfig_HasOption(config, "bytes_warning"), PyInitConfig_SetInt(config, "colour", 1));
    PyInitConfig_GetError(config, &message);
    printf(" %s\n", message);
    if (PyInitConfig_SetInt(config, "bytes_warning", 2) < 0 || PyInitConfig_SetStrList(config, "argv", 2, arguments) < 0 ||
        PyInitConfig_SetStr(config, "pycache_prefix", "/cache") < 0 ||
        PyInitConfig_GetStr(config, "pycache_prefix", &text) < 0 || Py_InitializeFromInitConfig(config) < 0)
        exit(1);
    PyInitConfig_Free(config);

    int level;
    if (PyConfig_GetInt("bytes_warning", &level) < 0 || PyConfig_Set("optimization_level", Py_True) < 0) exit(1);
    printf("%s %d %d", text, level, PyConfig_Set("isolated", Py_False));
    printf(" %d\n", PyErr_ExceptionMatches(PyExc_ValueError));
    PyErr_Clear();
    free(text);
    run_and_finalize("print(sys.argv, sys.pycache_prefix, sys.flags.optimize, sys.warnoptions, __debug__)");
}

static void variables(void) {
    Py_BytesWarningFlag = Py_IsolatedFlag = Py_IgnoreEnvironmentFlag = Py_OptimizeFlag = 0;
    Py_NoSiteFlag = 1;
    Py_Initialize();
    printf("%.4s %s\n", Py_GetVersion(), Py_GetPlatform());
    run_and_finalize("print(sys.flags.no_site, sys.flags.isolated, sys.argv)");
}

int main(void) {
    fields();
    command_line();
    mistakes();
    by_name();
    variables();
    return 0;
}
