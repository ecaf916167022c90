// hlsl.exe dxc|fxc FILE...
//
// Compiles each file as wgpu does, with the library that lies beside this program. Prints the first errors of each file
// that fails, and last `compiled N`, which is missing if the compiler crashed.

#define COBJMACROS
#include <windows.h>
#include <d3dcompiler.h>
#include <stdio.h>
#include <stdlib.h>

// MinGW has no header for DXC. These are the parts of its COM interfaces that are called here.
typedef struct {
    const void *text;
    SIZE_T bytes;
    UINT code_page;
} DxcBuffer;

typedef struct DxcResult {
    const struct {
        void *unknown[3];
        HRESULT (*get_status)(struct DxcResult *, HRESULT *);
        void *get_result;
        HRESULT (*get_errors)(struct DxcResult *, ID3DBlob **);
    } *methods;
} DxcResult;

typedef struct DxcCompiler3 {
    const struct {
        void *unknown[3];
        HRESULT (*compile)(struct DxcCompiler3 *, const DxcBuffer *, LPCWSTR *, UINT, void *, REFIID, DxcResult **);
    } *methods;
} DxcCompiler3;

static void *require(void *pointer, const char *name) {
    if (!pointer) {
        printf("cannot get %s\n", name);
        exit(2);
    }
    return pointer;
}

static void *function_of(const char *library, const char *name) {
    return require(GetProcAddress(require(LoadLibraryA(library), library), name), name);
}

static GUID guid(LPCWSTR text) {
    GUID parsed;
    IIDFromString(text, &parsed);
    return parsed;
}

static HRESULT compile_with_dxc(const char *text, size_t bytes, ID3DBlob **errors) {
    static DxcCompiler3 *compiler;
    if (!compiler) {
        HRESULT (*create)(REFCLSID, REFIID, DxcCompiler3 **) = function_of("dxcompiler.dll", "DxcCreateInstance");
        GUID class = guid(L"{73e22d93-e6ce-47f3-b5bf-f0664f39c1b0}"), id = guid(L"{228b4687-5a6a-4730-900c-9702b2203f54}");
        create(&class, &id, &compiler);
        require(compiler, "IDxcCompiler3");
    }
    LPCWSTR flags[] = {L"-T", L"cs_6_5", L"-E", L"main", L"-HV", L"2018", L"-Ges", L"-enable-16bit-types", L"-no-warnings"};
    GUID id = guid(L"{58346cda-dde7-4497-9461-6f87af5e0659}");
    DxcResult *result;
    HRESULT status =
        compiler->methods->compile(compiler, &(DxcBuffer){text, bytes, CP_UTF8}, flags, ARRAYSIZE(flags), NULL, &id, &result);
    if (SUCCEEDED(status)) {
        result->methods->get_status(result, &status);
        result->methods->get_errors(result, errors);
    }
    return status;
}

static HRESULT compile_with_fxc(const char *text, size_t bytes, ID3DBlob **errors) {
    pD3DCompile compile = function_of("d3dcompiler_47.dll", "D3DCompile");
    ID3DBlob *code;
    return compile(text, bytes, "hlsl", NULL, NULL, "main", "cs_5_1", D3DCOMPILE_ENABLE_STRICTNESS, 0, &code, errors);
}

static char *read_file(const char *path, size_t *bytes) {
    FILE *file = require(fopen(path, "rb"), path);
    fseek(file, 0, SEEK_END);
    *bytes = ftell(file);
    rewind(file);
    char *text = require(malloc(*bytes), "memory");
    *bytes = fread(text, 1, *bytes, file);
    fclose(file);
    return text;
}

int main(int count, char **arguments) {
    int compiled = 0;
    for (int index = 2; index < count; index++) {
        size_t bytes;
        char *text = read_file(arguments[index], &bytes);
        ID3DBlob *errors = NULL;
        HRESULT status = (strcmp(arguments[1], "dxc") == 0 ? compile_with_dxc : compile_with_fxc)(text, bytes, &errors);
        if (SUCCEEDED(status)) {
            compiled++;
        } else {
            const char *first = errors ? strstr(ID3D10Blob_GetBufferPointer(errors), "error") : NULL;
            printf("%s: status %lx: %.300s\n", arguments[index], status, first ? first : "no message");
            fflush(stdout);
        }
        free(text);
    }
    printf("compiled %d\n", compiled);
    return 0;
}
