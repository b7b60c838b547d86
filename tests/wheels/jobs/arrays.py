"""Numbers, tables and pictures."""

import datetime
import hashlib
import io
import pickle
import types
import warnings


def digest(data):
    return hashlib.sha256(data).hexdigest()


def numpy_job():
    import numpy as np

    class Tagged(np.ndarray):
        def __array_finalize__(self, source):
            self.tag = getattr(source, "tag", "new")

    matrix = np.random.default_rng(7).normal(size=(40, 40))
    solution = np.linalg.solve(matrix, np.arange(40))
    records = np.array([("b", 2.5, 2**40), ("a", -1.0, 3)], dtype=[("name", "U3"), ("x", "f4"), ("n", "i8")])
    tagged = np.arange(6).reshape(2, 3).view(Tagged)
    tagged.tag = "kept"
    objects = np.array([1, 2.5, 10**30, "text", None], dtype=object)
    file = io.BytesIO()
    np.savez_compressed(file, matrix=matrix)
    file.seek(0)
    return [
        solution.round(9).tolist(),
        np.fft.rfft(matrix[0]).round(9).tolist(),
        repr(np.sort(records, order="name")),
        ((tagged.T @ tagged + 1).tag, repr(tagged)),
        (objects[:3] * 2).tolist(),
        np.frompyfunc(divmod, 2, 2)([7, 2**70], 4)[0].tolist(),
        [isinstance(np.float64(1), float), np.float64(0.5).as_integer_ratio(), np.str_("é") + "x", {np.int64(3): 1}[3]],
        np.arange("2024-02-27", "2024-03-02", dtype="datetime64[D]").tolist(),
        np.strings.upper(np.array(["é€", "ab"], dtype="T")).tolist(),
        bool((pickle.loads(pickle.dumps(matrix, 5)) == np.load(file)["matrix"]).all()),
        memoryview(np.eye(2, dtype="i4")).tolist(),
    ]


def scipy_job():
    import numpy as np
    from scipy import integrate, interpolate, linalg, ndimage, optimize, signal, sparse, spatial, special, stats
    from scipy.sparse.linalg import spsolve

    points = np.random.default_rng(3).random((50, 2))
    laplacian = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(8, 8), format="csc")
    results = [
        optimize.minimize(optimize.rosen, [1.3, 0.7, 0.8], method="L-BFGS-B").x,
        optimize.linprog([-1, 4], A_ub=[[-3, 1], [1, 2]], b_ub=[6, 4]).x,
        integrate.quad(lambda x: special.j0(x) * np.exp(-x), 0, 20),
        integrate.solve_ivp(lambda t, y: -y, (0, 2), [1.0], method="LSODA").y[:, -1],
        interpolate.CubicSpline(range(5), [0, 1, 4, 9, 16])(2.5),
        linalg.expm(points[:2]),
        spsolve(laplacian, np.ones(8)),
        spatial.KDTree(points).query([0.5, 0.5], k=3)[1],
        spatial.ConvexHull(points).volume,
        signal.lfilter(*signal.butter(2, 0.3), points[:6, 0]),
        ndimage.generic_filter(points[:4], lambda window: window.max(), size=2),
        stats.ttest_ind(points[:, 0], points[:, 1]).pvalue,
    ]
    return [np.round(result, 8).tolist() for result in results]


def warnings_of_chained_assignment(frame):
    """pandas tells a store to a temporary by its reference count, in hot code too."""
    holder = types.SimpleNamespace(frame=frame)
    stores = ["frame['n'] = 1", "holder.frame['n'] = 1", "frame.fillna(0, inplace=True)", "frame['n'][0] = 1"]
    counts = []
    for store in stores:
        exec(f"def hot():\n    for _ in range(1500): {store}", names := {"frame": frame, "holder": holder})
        with warnings.catch_warnings(record=True, action="always") as caught:
            names["hot"]()
        counts.append(len(caught))
    return counts


def pandas_job():
    import numpy as np
    import pandas as pd

    generator = np.random.default_rng(5)
    times = pd.date_range("2024-03-30", periods=500, freq="17min", tz="Europe/Oslo")
    sales = pd.DataFrame({"shop": generator.choice(list("abcd"), 500), "price": generator.random(500), "time": times})
    sales = pd.read_csv(io.StringIO(sales.to_csv(index=False))).assign(time=times)
    shops = pd.DataFrame({"shop": list("abc"), "town": pd.Categorical(["Oslo", "Bergen", "Oslo"])})
    joined = sales.merge(shops, how="left")
    return [
        joined.groupby("town", dropna=False).price.agg(["count", "mean", lambda prices: prices.max()]).to_string(),
        sales.set_index("time").price.resample("D").sum().rolling(2).mean().to_json(date_format="iso"),
        joined.pivot_table("price", "shop", joined.time.dt.day).round(6).to_dict(),
        repr(times[100] + pd.offsets.MonthEnd() - datetime.timedelta(hours=1)),
        pickle.loads(pickle.dumps(joined)).equals(joined),
        warnings_of_chained_assignment(pd.DataFrame({"n": [1, 2]})),
    ]


def pyarrow_job():
    import decimal

    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv
    import pyarrow.parquet as pq

    days = [datetime.datetime(2024, 1, 1 + n % 28, tzinfo=datetime.UTC) for n in range(200)]
    table = pa.table({"key": [n % 3 for n in range(200)], "day": days, "parts": [[n, None] for n in range(200)]})
    table = table.append_column("cost", pa.array([decimal.Decimal(n) / 4 for n in range(200)]))
    file = io.BytesIO()
    pq.write_table(table, file, row_group_size=50)
    # Arrow's own threads read from the Python file.
    read = pq.read_table(io.BytesIO(file.getvalue()))
    documentation = {"summary": "Doubles.", "description": "Doubles."}
    pc.register_scalar_function(lambda _, x: pc.add(x, x), "twice", documentation, {"x": pa.int64()}, pa.int64())
    return [
        read.equals(table),
        read.group_by("key").aggregate([("cost", "sum"), ("day", "max")]).sort_by("key").to_pylist(),
        pyarrow.csv.read_csv(io.BytesIO(b"a,b\n1,x\n2,y\n")).to_pydict(),
        pc.call_function("twice", [read["key"][:4]]).to_pylist(),
        read.to_pandas().tail(2).to_string(),
    ]


def matplotlib_job():
    import numpy as np
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    x = np.linspace(0, 6, 60)
    left.plot(x, np.sin(x), label=r"$\sin\,x$")
    left.legend()
    right.imshow(np.outer(x, x))
    right.tricontour(x * 9, 30 + 25 * np.sin(7 * x), x)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return digest(canvas.buffer_rgba())


def contourpy_job():
    import contourpy

    heights = [[(x - 3) ** 2 + (y - 3) ** 2 for x in range(7)] for y in range(7)]
    threaded = contourpy.contour_generator(z=heights, name="threaded", chunk_count=2, thread_count=2)
    lines = contourpy.contour_generator(z=heights).lines(5.5)
    return [line.tolist() for line in lines], sorted(len(points) for points in threaded.filled(2, 6)[0])


def PIL_job():
    from PIL import Image, ImageDraw, ImageFilter, ImageFont

    image = Image.linear_gradient("L").convert("RGB").resize((96, 64), Image.Resampling.LANCZOS)
    ImageDraw.Draw(image).text((4, 4), "Krait", fill="red", font=ImageFont.load_default(20))
    image = image.rotate(20).filter(ImageFilter.GaussianBlur(1.5))
    digests = {}
    for kind in ("PNG", "JPEG", "WEBP", "GIF"):
        image.save(file := io.BytesIO(), kind)
        digests[kind] = digest(Image.open(file).tobytes())
    return digests, image.getpixel((40, 30)), image.histogram()[:8]
