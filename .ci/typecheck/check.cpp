// Runs Luau's analyzer with a resolver that finds modules as Wrench's `require` does.

#include "Luau/BuiltinDefinitions.h"
#include "Luau/ConfigResolver.h"
#include "Luau/Error.h"
#include "Luau/FileResolver.h"
#include "Luau/Frontend.h"

#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>
#include <sstream>

namespace {

namespace fs = std::filesystem;

std::optional<std::string> readFile(const std::string& path) {
    if (!fs::is_regular_file(path))
        return std::nullopt;
    std::ostringstream content;
    content << std::ifstream(path).rdbuf();
    return content.str();
}

bool isLibrary(const std::string& name) {
    return name.rfind("@wrench/", 0) == 0;
}

// A module's name is its path, or "@wrench/NAME".
struct Resolver : Luau::FileResolver {
    std::optional<Luau::SourceCode> readSource(const Luau::ModuleName& name) override {
        std::optional<std::string> source = readFile(name);
        fs::path extension = fs::path(name).extension();
        if (isLibrary(name))
            source = "local modules: Modules = nil :: any\nreturn modules['" + name + "']";
        else if (source && (extension == ".md" || extension == ".txt"))
            source = "return '' :: string";
        if (!source)
            return std::nullopt;
        return Luau::SourceCode{*source, Luau::SourceCode::Module};
    }

    std::optional<Luau::ModuleInfo> resolveModule(
        const Luau::ModuleInfo* from, Luau::AstExpr* argument, const Luau::TypeCheckLimits&) override {
        const auto* literal = argument->as<Luau::AstExprConstantString>();
        if (!literal || !from)
            return std::nullopt;
        std::string name(literal->value.data, literal->value.size);
        if (isLibrary(name))
            return Luau::ModuleInfo{name};
        std::string path = (fs::path(from->name).parent_path() / name).lexically_normal();
        for (const char* ending : {".luau", ".lua", "/init.luau", "/init.lua"})
            if (fs::is_regular_file(path + ending))
                return Luau::ModuleInfo{path + ending};
        return Luau::ModuleInfo{path};
    }
};

// The definitions declare `require` for checkers that see one file. Only Luau's own follows a path.
std::string withoutRequire(std::string definitions) {
    size_t start = definitions.find("\ndeclare require");
    if (start != std::string::npos)
        definitions.insert(start + 1, "--");
    return definitions;
}

// A name that is computed at run time cannot be followed, which is no fault.
bool isComputedRequire(const Luau::TypeError& error) {
    const auto* unknown = Luau::get<Luau::UnknownRequire>(error);
    return unknown && unknown->modulePath.empty();
}

void report(const std::string& file, const Luau::Location& location, const std::string& message) {
    std::cout << file << ':' << location.begin.line + 1 << ':' << location.begin.column + 1 << ": "
              << message << std::endl;
}

bool loadDefinitions(Luau::Frontend& frontend, const std::string& path) {
    std::optional<std::string> source = readFile(path);
    if (!source) {
        report(path, {}, "there is no such file");
        return false;
    }
    Luau::GlobalTypes& globals = frontend.globals;
    Luau::unfreeze(globals.globalTypes);
    Luau::registerBuiltinGlobals(frontend, globals);
    Luau::LoadDefinitionFileResult result =
        frontend.loadDefinitionFile(globals, globals.globalScope, withoutRequire(*source), path, false);
    Luau::freeze(globals.globalTypes);

    for (const Luau::ParseError& error : result.parseResult.errors)
        report(path, error.getLocation(), error.getMessage());
    if (result.module)
        for (const Luau::TypeError& error : result.module->errors)
            report(path, error.location, Luau::toString(error));
    return result.success;
}

} // namespace

// Prints each error once, and returns whether there was none.
extern "C" bool check_files(const char* definitions, const char* const* files, size_t count) {
    Resolver resolver;
    Luau::NullConfigResolver config;
    config.defaultConfig.mode = Luau::Mode::Strict;
    Luau::Frontend frontend(&resolver, &config);
    frontend.setLuauSolverMode(Luau::SolverMode::New);
    if (!loadDefinitions(frontend, definitions))
        return false;

    bool passed = true;
    std::set<std::string> reported;
    for (size_t index = 0; index < count; ++index) {
        std::string file = fs::path(files[index]).lexically_normal();
        if (!fs::is_regular_file(file)) {
            report(file, {}, "there is no such file");
            passed = false;
            continue;
        }
        for (const Luau::TypeError& error : frontend.check(file).errors) {
            std::string message = Luau::toString(error);
            std::string key = error.moduleName + std::to_string(error.location.begin.line) + message;
            if (isComputedRequire(error) || !reported.insert(key).second)
                continue;
            report(error.moduleName, error.location, message);
            passed = false;
        }
    }
    return passed;
}
