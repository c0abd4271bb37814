"""The Conan recipe, which packages the checkout that it lies in."""

from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy


class Tricolor(ConanFile):  # type: ignore[misc]
    name = "tricolor"
    version = "1.1.0"
    description = "A header-only C++20 toolkit from which programs assemble a garbage collector"
    license = "BSL-1.0"
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    options = {"tools": [True, False]}
    default_options = {"tools": False}
    no_copy_source = True

    def export_sources(self) -> None:
        for pattern in ("include/*", "LICENSE"):
            copy(self, pattern, Path(self.recipe_folder).parents[1], self.export_sources_folder)

    def requirements(self) -> None:
        self.requires("boost/[>=1.74]", options={"header_only": True})
        if self.options.get_safe("tools"):  # type: ignore[attr-defined]
            self.requires("nlohmann_json/[>=3.11]")

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def package_id(self) -> None:
        self.info.clear()

    def package(self) -> None:
        copy(self, "include/*", self.source_folder, self.package_folder)
        copy(self, "LICENSE", self.source_folder, Path(self.package_folder, "licenses"))

    def package_info(self) -> None:
        self.cpp_info.bindirs = self.cpp_info.libdirs = []
        if self.settings.get_safe("os") == "Linux":  # type: ignore[attr-defined]
            self.cpp_info.system_libs = ["pthread"]
