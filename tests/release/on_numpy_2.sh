#!/bin/sh
# Runs the backend's tests on numpy 2, which it gets wherever bpy 5.0 does not hold it back.
#
#     tests/release/on_numpy_2.sh [PYTEST_ARGUMENTS...]
#
# .venv-numpy2 holds numpy alone. Everything else comes from the `python` on the path, which must
# have Gazesmith's `dev` extra. It is an environment so that servers and workers get numpy 2 too.
set -eu
cd "$(dirname "$0")/../.."
environment=.venv-numpy2
packages='import sysconfig; print(sysconfig.get_path("purelib"))'
# All that needs no Blender, since bpy 5.0 is built against numpy 1.
[ $# -gt 0 ] || set -- tests/dataset tests/eye tests/gaze tests/imaging tests/motion tests/server \
    tests/release/test_stored_motion.py tests/release/test_stored_outputs.py \
    --ignore tests/dataset/test_cycles.py --ignore tests/dataset/test_pack.py \
    --deselect tests/server/test_studio_network.py::test_the_installed_add_on

python -m venv --without-pip "$environment"
own=$("$environment/bin/python" -c "$packages")
[ -d "$own/numpy" ] || python -m pip install --quiet --no-deps --target "$own" "numpy==2.4.6"
echo "import site; site.addsitedir(r'$(python -c "$packages")')" >"$own/rest.pth"
"$environment/bin/python" -c 'import numpy; print("numpy", numpy.__version__); assert numpy.__version__ >= "2"'
exec "$environment/bin/python" -m pytest "$@"
