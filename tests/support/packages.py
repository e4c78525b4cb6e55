"""Installs third-party plugins into a separate directory, never into the test environment."""

import subprocess
import sys
import textwrap


def write_installed_package(site_directory, package_name, plugin_name, source):
    """Write the files that pip would install for a package with one plugin module."""
    dist_info = site_directory / f"{package_name}-1.0.dist-info"
    dist_info.mkdir(parents=True)
    (dist_info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {package_name}\nVersion: 1.0\n"
    )
    (dist_info / "entry_points.txt").write_text(
        f"[streamrec.plugins.v1]\n{plugin_name} = {package_name}\n"
    )
    (site_directory / f"{package_name}.py").write_text(textwrap.dedent(source))


def install_projects(site_directory, *project_directories):
    """Install with pip, and return the environment variables that make the packages importable."""
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-build-isolation"]
    subprocess.run([*command, "--target", site_directory, *project_directories], check=True)
    return {"PYTHONPATH": site_directory}
